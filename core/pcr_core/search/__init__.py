"""Folds, held-out errors, and the rules that choose a setting and a number of components."""
