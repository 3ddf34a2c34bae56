"""What the service does, in terms that know nothing of HTTP."""
