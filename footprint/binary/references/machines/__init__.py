"""One instruction decoder for each architecture, which finds the addresses that a function uses.

Start with `decoder.py`, the base class. To add an architecture, write a subclass with a table of handlers
(`aarch64.py` is a short example) and list it in `registry.py`. `references.code` is the caller.
"""
