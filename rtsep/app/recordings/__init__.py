"""The work behind `rtsep separate`."""
