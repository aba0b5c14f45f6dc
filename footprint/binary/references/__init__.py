"""What refers to what in a linked program, and so why each symbol is in it."""
