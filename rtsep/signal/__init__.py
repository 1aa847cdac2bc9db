"""Sound in and out: files, microphones and the short-time Fourier transform."""
