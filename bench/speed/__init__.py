"""Time, latency and memory."""
