"""Showing results as terminal text, Markdown, CSV, JSON, charts and HTML.

This package picks, orders, formats and words what the packages below it have worked out. It computes nothing.
Start with `document.py`, which defines the `View` that every command's result is turned into.

    views/<command>.py   turns one command's result into a `View`
    formats              turns a `View` into the text of one --format, through `terminal` and `markdown`
    names                short forms of C++ and Rust names that still tell them apart
    junit                the JUnit XML file of `check`
    charts/              PNG and SVG charts
    report/              the release review's HTML page, its JSON and its sentences
"""
