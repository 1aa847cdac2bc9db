"""The small causal network that turns the models' evidence into two spectra. training/ makes its weights."""
