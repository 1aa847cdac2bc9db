"""The work behind `rtsep bench`."""
