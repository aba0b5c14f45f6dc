"""One instruction decoder for each architecture, which finds the addresses that a function uses.

Start with `tracker.py`, the base class. `references.code` is the caller. `thumb.py` is only a quicker way to
the results of `arm.py`.

To add an architecture that capstone knows, write a subclass of `decoder.InstructionDecoder` with a table of handlers
(`aarch64.py` is a short example) and list it in `registry.py`. Capstone 5 knows neither Xtensa nor AVR, so their
folders have an `instructions.py` that turns bytes into the `Operation`s of `operation.py`, and knows nothing of
references.
"""
