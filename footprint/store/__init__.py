"""The data folder: the logged sizes of every binary, commit by commit. docs/formats.md describes its files.

Start with `store.py`, through which other packages read and write the folder.

| module            | holds                                                               |
|-------------------|---------------------------------------------------------------------|
| `store`           | the folder as a whole: its series, its lock, the order of writes    |
| `log`             | one binary's CSV and JSONL files, read as one list of entries       |
| `match_rows`      | which record belongs to which row                                   |
| `line_search`     | finding lines from the end of a file, without reading all of it     |
| `append_points`   | where the next row or record goes, also after a crash               |
| `size_csv`        | the CSV: a row of sizes for each successful build                   |
| `spreadsheet`     | sizes, SHAs and dates after a spreadsheet has saved the CSV         |
| `records`         | a record of each attempt, failed ones too, and a log's entries      |
| `record_json`     | a record as a line of the JSONL                                     |
| `record_packing`  | the compressed part of a long record                                |
| `snapshots`       | bytes per symbol as JSON text, and its id                           |
| `snapshot_lines`  | the same, in the form that differs least from an earlier snapshot   |
| `snapshot_files`  | the names and the compression of snapshots' files                   |
| `snapshot_folder` | finding a snapshot, and storing one whole or as a difference        |
| `refuted`         | the figures that `backfill --verify` has found wrong                |
| `json_format`     | the format version, and what else records and snapshots share       |
| `metrics`         | the names of logged figures, and their changes between two entries  |
| `stack_figures`   | what a record says about the stack, and when two can be compared    |
| `stack_json`      | the stack's keys in records and snapshots                           |
| `ids`, `dates`    | the ids and dates in a record                                       |
"""
