"""A meeting: what was said, by whom, and the file that keeps it."""
