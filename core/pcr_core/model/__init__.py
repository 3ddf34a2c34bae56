"""The fitted model: its parts, the way from a raw row to a prediction, and its stored form."""
