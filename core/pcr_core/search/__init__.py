"""Run a solver over the folds, and choose a setting and a number of components."""
