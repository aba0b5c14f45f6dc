"""linker_script."""
