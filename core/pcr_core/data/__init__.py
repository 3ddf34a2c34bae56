"""What callers send: checked, matched to a model's columns, and preprocessed."""
