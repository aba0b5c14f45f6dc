"""Physical memories: what a chip really has, where several regions are windows on it.

Start with find.py, which `Image` calls. overlapping.py joins the windows that `binary.regions` found. esp_idf.py
counts as Espressif's esp-idf-size does, with the chip tables that esp_chips.py reads from that package.
"""
