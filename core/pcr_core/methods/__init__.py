"""One file for each method: its options, and a solver that finds its components in any fold."""
