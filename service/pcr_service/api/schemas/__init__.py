"""The requests and answers of the API. Those that are also stored are in `records`."""
