"""The PNG and SVG charts, drawn with matplotlib.

Start with the module that has the command's name: `trend`, `profile` or `tune`. All of them get their figure and
colours from `style`. The rest are parts of the trend charts: `plotted_trend`, `panels`, `step_markers` and
`date_axis`.

matplotlib is slow to import, so callers import these modules only when they are about to draw.
"""
