"""One reader for each instruction set."""
