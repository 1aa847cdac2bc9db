"""The `rtsep` command."""
