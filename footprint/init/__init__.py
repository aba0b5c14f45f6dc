"""`footprint init`: write a footprint.toml for a project, and with --ci the files of its CI jobs.

Start with `run.py`. `detect` finds the build system, `targets/` finds its boards and environments, `trial_build`
builds them to see what they make, and `components` groups the sources. `draft` turns the findings into TOML,
`ci_jobs` writes the job files, and `summary` words the result.
"""
