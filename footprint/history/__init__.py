"""Binaries over time: the store, trends, budgets and searches."""
