"""What every solver works with: a problem in; components and their held-out errors out."""
