"""Recognition by a wav2vec2 CTC model."""
