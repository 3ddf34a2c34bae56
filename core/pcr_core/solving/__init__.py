"""What every solver works with: the problem, its columns, and components as the result."""
