"""What all layers of a process share: the log, metrics, shutdown, turns and host names."""
