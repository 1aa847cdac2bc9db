"""What a user can choose about transcripts."""

from dataclasses import dataclass
from pathlib import Path

from rtsep.errors import InputError

ENGLISH_MODEL = "facebook/wav2vec2-base-960h"


@dataclass(frozen=True)
class TextSettings:
    """Plain values, so that the process which transcribes can be sent them."""

    model: str = ENGLISH_MODEL
    language: str | None = None
    endpoint_ms: int = 500
    max_utterance_seconds: float = 12.0
    partial_ms: int = 300  # 0 gives finals only
    language_model: Path | None = None
    lm_weight: float = 0.8
    word_bonus: float = -0.5
    hot_words: Path | None = None

    def __post_init__(self) -> None:
        for flag, value, lowest, highest in (
            ("--endpoint-ms", self.endpoint_ms, 100, 10_000),
            ("--max-utterance", self.max_utterance_seconds, 2, 30),
            ("--partial-ms", self.partial_ms, 0, 30_000),
            ("--lm-weight", self.lm_weight, 0, 10),
            ("--word-bonus", self.word_bonus, -10, 10),
        ):
            if not lowest <= value <= highest:
                raise InputError(f"{flag} must be from {lowest} to {highest}, not {value}")
