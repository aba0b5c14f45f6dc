"""Getting a binary: the build driver, private checkouts and the compiler cache."""
