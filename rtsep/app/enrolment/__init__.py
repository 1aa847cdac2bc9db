"""The work behind `rtsep enroll`."""
