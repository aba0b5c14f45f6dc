"""What each processor's instructions do to its registers and its stack. `processor.py` has the interface.

The instructions come from the decoders in `binary.references.machines`, which `why` uses too.
"""
