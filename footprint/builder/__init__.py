"""Building a target's binaries, so that their sizes equal those of a plain clean build.

`measure` decides what to build and where, and describes each build as a `BuildJob` (jobs.py). An executor
(executors.py, cluster.py) runs the jobs. For each one, driver.py prepares the sources and runs the target's
commands, and binaries.py measures what they produced. Start with driver.py.

The other modules serve these steps:

- before a build: environment, cache, checkout, kept_paths and ccache;
- during it: process, and for a variant with other compiler flags, flags and variants;
- after it: diagnosis, debian_packages, redact_paths, embedded_paths and run_figures.
"""
