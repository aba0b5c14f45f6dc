"""The release review behind `footprint report`: what grew, who did it, and when the memory runs out.

It reads the size logs and git, and builds only with --measure. Start with `report.py`, which calls the other modules
in this order and returns the `Review` that is defined in `review.py`:

    missing_ends with --measure, builds the ends of the release that the logs lack
    logs         which logs are reviewed; `configured` relates them to footprint.toml
    renamed_logs joins a renamed binary's logs into one
    release      which rows of each log the release covers
    gaps         which ends are not measured, so that a binary is not judged
    comparable   gives all rows one set of regions and components
    budgets      which budgets apply to each binary, and which of them cannot be judged
    authorship   the commits behind those rows, and the reasons that they give for growth
    headroom     each metric's change, and the room left under its budget and in its region
    forecast     when that room runs out
    ranking      the steps, largest first, and sums that account for every byte
    components   growth by component
    symbols      the newest build's symbols, and symbol diffs between rows
    stack        the newest build's deepest paths, and the frames that changed
    notes        what the reader must know to trust the figures

`trouble` says which region the page opens on. `one_file/` is `footprint report FILE`, which needs no log.
`render.report` and `render.views.report` turn the result into HTML, JSON, Markdown, text and CSV.
"""
