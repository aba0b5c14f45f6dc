"""`footprint demo`: a sample firmware repository, taken through what a team would do with its own.

Start with `run.py`. `sample` creates the repository, and `summary` words the result.
"""
