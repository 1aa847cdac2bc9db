"""Trains the voiceprint network."""
