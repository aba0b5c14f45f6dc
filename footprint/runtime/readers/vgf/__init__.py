"""Reads the neural statistics that ExecuTorch's VGF backend (Arm's, on Vulkan) records while a model runs.

A record is JSON, which the backend attaches to a profiling event as delegate metadata. Start with `records.py`,
which finds and validates records. `schema.py` has their fields, and `etdump.py` reads ExecuTorch's profile file.
"""
