"""Shares the machine among fits: the budgets, the queue, and a process for heavy work."""
