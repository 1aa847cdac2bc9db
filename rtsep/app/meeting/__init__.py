"""The work behind `rtsep listen`."""
