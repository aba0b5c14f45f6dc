"""`footprint report FILE`: all that can be said about one binary, with no repository, configuration or log.

Start with `report.py`, which calls the others and returns the `FileReport` of `result.py`:

    address_map   what lies where in each region
    symbols       every symbol with its address, line, component and growth
    links         what refers to what, in terms of those symbols

`render.report.file_page` and `render.views.file_report` show the result.
"""
