"""The PNG and SVG charts, drawn with matplotlib.

Start with the module that has the command's name: `trend`, `profile` or `tune`. All of them get their figure and
colours from `style`. A project may have dozens of trend charts, so those take more steps:

| step                                     | module                                                      |
|------------------------------------------|-------------------------------------------------------------|
| choose the rows                          | `plotted_trend`                                             |
| say what is where on the page            | `panels`, `step_markers` and `date_axis`, on a `sketch`     |
| skip the charts whose files are current  | `saving`                                                    |
| turn a sketch into an image              | `painter`, which `workers` runs on every core               |

matplotlib is slow to import, so callers import these modules only when they are about to draw.
"""
