"""Where an indirect call can go: the fewest functions that are safe. Start with `resolver.py`."""
