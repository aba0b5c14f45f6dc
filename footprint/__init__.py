"""Track, explain and guard the size of ELF firmware."""
