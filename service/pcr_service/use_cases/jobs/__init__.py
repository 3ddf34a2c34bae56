"""Fits that outlive their request. `board` knows every job, and `runner` this worker's own."""
