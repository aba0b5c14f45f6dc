"""Reads the CSV exports of NVIDIA's GPU profilers: nvprof, Nsight Systems and Nsight Compute.

Start with `profiler_csv.py`, which finds the table and passes it to `time_tables.py` or `metric_tables.py`.
`metrics.py` knows which of NVIDIA's metrics give FLOPs, DRAM traffic and occupancy.
"""
