"""Trains the refiner."""
