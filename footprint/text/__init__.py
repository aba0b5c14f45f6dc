"""Text as people and their tools write it: encodings, CSV dialects, numbers, and lists in messages."""
