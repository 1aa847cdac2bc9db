"""Clients of the rtsep daemon."""
