"""The TFLite models in a binary, and the kernels and arenas that run them."""
