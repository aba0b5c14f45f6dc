"""Sizes over a repository's history: the commands that add to the log, and those that read it.

| command         | start with      | which uses                                    |
|-----------------|-----------------|-----------------------------------------------|
| `build-and-log` | `build_and_log` | `new_row`                                     |
| `log`           | `log_files`     | `new_row`                                     |
| `backfill`      | `backfill`      | `interval_search` (--adaptive), `verify`      |
| `bisect`        | `bisect`        | `interval_search`, `steps`                    |
| `trend`         | `trend`         | `timeline`, `steps`                           |
| `nightly`       | `nightly`       | `new_commits`, `remote_log`                   |
| `diff`          | `diff`          | `revisions`                                   |
| `compare`       | `compare`       | `logged_runs`                                 |
| `model`         | `model`         |                                               |

Read `timeline` first: it puts a log in the order of the commits, and explains the words that the rest use.
`dataframe` gives the whole log to pandas. Figures come from `measure` and `store`, and `render.views` shows the
results.
"""
