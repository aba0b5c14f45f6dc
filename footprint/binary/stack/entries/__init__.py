"""Where a program starts to run, and on which stacks. Start with `find.py`."""
