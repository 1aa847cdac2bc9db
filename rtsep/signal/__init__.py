"""Framing, noise, level and speech detection: arrays only."""
