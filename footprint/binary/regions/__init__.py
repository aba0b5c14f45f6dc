"""Memory regions: which bytes of which sections occupy each one, and how full the linker says that it is.

Start with layout.py, which `Image` calls and which sums the figures. assignment.py decides which region a section
runs in and is loaded in. usage.py imitates how GNU ld and lld count a region's `used` bytes.
"""
