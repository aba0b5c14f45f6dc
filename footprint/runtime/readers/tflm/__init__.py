"""Reads what TensorFlow Lite Micro (TFLM) prints to a console: operator times and arena use.

Start with `console_log.py`. It finds the events (`events.py`) in each of the three forms that TFLM's MicroProfiler
prints, `inferences.py` divides them into inferences, and `arena.py` reads the allocator's report.
"""
