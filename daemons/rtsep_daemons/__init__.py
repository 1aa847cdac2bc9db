"""The `rtsepd` daemon."""
