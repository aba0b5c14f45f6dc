"""`footprint init`: write a footprint.toml for a project, and with --ci the files of its CI jobs.

Start with `run.py`. `detect` finds the build system, `trial_build` builds the project once to see what it makes,
`draft` turns the findings into TOML, `ci_jobs` writes the job files, and `summary` words the result.
"""
