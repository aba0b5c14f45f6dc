"""Building with other compiler flags than the build's own, for `advise --verify` and `tune`.

A job's `FlagRequest` (request.py) says what to change. editor.py changes one command. It is called by the tracer,
which sees every compiler start wherever it lies, or else by the wrappers that path_wrappers.py puts on PATH.
"""
