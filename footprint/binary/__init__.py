"""What is in one binary. Nothing here knows of git."""
