"""The search for the smallest build that is still good enough."""
