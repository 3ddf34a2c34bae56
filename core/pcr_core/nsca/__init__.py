"""Simple non-symmetric correspondence analysis of a contingency table."""
