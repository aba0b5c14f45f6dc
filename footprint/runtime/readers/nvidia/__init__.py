"""Reads the CSV exports of NVIDIA's GPU profilers: nvprof, Nsight Systems and Nsight Compute.

Start with `find_table.py`, which finds the table and passes it to `nsys_and_nvprof_times.py` or
`ncu_and_nvprof_metrics.py`. `metrics.py` knows which of NVIDIA's metrics give FLOPs, DRAM traffic and occupancy.
"""
