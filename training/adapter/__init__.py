"""Trains Whisper's adapter for separated speech: `python -m training.adapter`."""
