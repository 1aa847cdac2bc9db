"""Trains the networks that follow, name and merge the people in a room."""
