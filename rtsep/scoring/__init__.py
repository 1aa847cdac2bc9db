"""Scores for transcripts, translations and separated sound."""
