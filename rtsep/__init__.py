"""Two named voices and two live transcripts from one microphone."""
