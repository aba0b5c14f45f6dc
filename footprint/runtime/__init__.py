"""Run-time measurements: how long operators and GPU kernels take, and how much of the tensor arena is used.

Start with `profile.py`, which is `footprint profile`. Data flows through the package in this order:

    readers/      one file of any supported format -> the types of `measurements.py`
    grouping.py   files -> groups of trials, by the labels that `labels.py` takes from file names
    statistics.py a group -> means, deviations, FLOPs and bytes, in total and for each operator
    chart_data/   statistics -> the numbers that each chart shows

`read_runs.py` and `comparison.py` serve `footprint compare`, `dataframe.py` is `footprint.read_profiles`, and
`arena_and_ticks.py` gives the two figures that are logged for each commit.
"""
