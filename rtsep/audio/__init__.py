"""Files, microphones and resampling: the only sound I/O."""
