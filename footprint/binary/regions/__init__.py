"""Memory regions: which bytes of which sections occupy each one, and how full the linker says that it is.

Start with layout.py, which `Image` calls and which sums the figures. assignment.py decides which region a section
runs in and is loaded in. usage.py imitates how GNU ld and lld count a region's `used` bytes.

kinds.py tells flash from RAM, reserved.py finds stacks and heaps, and spacers.py the sections that only step over
others. windows.py gives regions their physical addresses. sdks.py has what is special to ESP-IDF and XC32.
"""
