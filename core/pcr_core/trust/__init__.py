"""How far to trust a prediction: intervals, distances and errors on a test set."""
