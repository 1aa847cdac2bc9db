"""Staying on through faults and long runs."""
