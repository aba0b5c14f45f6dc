"""The release review as an HTML page and as JSON, and the wording that all of its formats share.

Everything here takes the `Review` that `review.report` returns. Start with `html.py`.

    html          puts the page together from the templates, scripts and style sheet in page/
    page_data     the JSON inside the page, from which its scripts draw the charts
    headlines     the three findings at the top
    ranking       the wording of the table "Commits by bytes"
    sentences     all other shared wording: titles, notes, limits, forecasts and models
    json_output   `--format json`

Terminal text, Markdown and CSV are put together in `render.views.report`.
"""
