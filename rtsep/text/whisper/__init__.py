"""Recognition by Whisper, on CTranslate2."""
