"""Readers for the files that devices, profilers and test runners write.

Start with `detect.py`, which recognises a profile's format and passes it to `tflm/`, `nvidia/` or `vgf/`.
`status.py` reads the status files of `footprint compare`. `csv_table.py`, `json_text.py` and `lines.py` are helpers
for the readers.
"""
