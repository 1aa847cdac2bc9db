"""The live engine: samples in, events out, and no I/O."""
