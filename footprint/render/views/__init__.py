"""What each command prints: one module for each command, under the command's name.

A module's `*_view` function takes the command's result and returns a `document.View`, which can give that result
as JSON, as CSV, and as blocks of text for the terminal or Markdown. `render.formats` writes out the one that was
asked for. A view picks, orders and words; figures and verdicts come from the result.

Start with `backfill`, which is short and has all three forms.
"""
