"""Voices: what they hold, how they are learned and where they are kept."""
