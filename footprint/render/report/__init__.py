"""The two HTML pages, and the wording that they share with the other formats of `footprint report`.

The release review takes the `Review` that `review.report` returns. Start with `html.py`.

    html            puts the review's page together
    page_data       the JSON inside it, from which its scripts draw the charts
    headlines       the three findings at the top
    ranking         the wording of the table "Commits by bytes"
    sentences       all other shared wording: titles, notes, limits, forecasts and models
    json_output     `--format json`

The page of one binary takes the `FileReport` of `review.one_file`. Start with `file_page.py`.

    file_page       puts that page together, with its JSON
    file_sentences  its findings, and what it says about the parts that are missing
    memory_picture  the shapes in its picture of each region

Both use these:

    assemble        joins templates, scripts, style sheets and data into one file
    symbol_data     the JSON for the treemap and the symbol table

page/ has the templates, scripts and style sheets, in shared/, review/ and file/. Terminal text, Markdown and CSV
are put together in `render.views.report` and `render.views.file_report`.
"""
