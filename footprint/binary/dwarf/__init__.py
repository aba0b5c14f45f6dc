"""dwarf."""
