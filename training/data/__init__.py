"""Corpora, rooms and scenes, for training and for the benchmarks."""
