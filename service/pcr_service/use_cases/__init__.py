"""What the service does, as plain blocking functions that know no transport."""
