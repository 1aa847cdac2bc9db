"""The small causal network that says what each 30 ms of sound is like. training/voiceprint makes its weights."""
