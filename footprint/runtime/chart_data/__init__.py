"""The numbers behind the charts of `footprint profile`, with one module for each kind of chart.

Start with `charts.py`, which calls the others. Nothing here imports matplotlib: `render.charts.profile` draws.
"""
