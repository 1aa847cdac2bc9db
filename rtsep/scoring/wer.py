"""Word error rate, counted by jiwer on words without case or punctuation."""

from collections.abc import Sequence

import jiwer

from rtsep.errors import InputError
from rtsep.recognition.spelling import plain_words


def word_errors(references: Sequence[str], hypotheses: Sequence[str]) -> jiwer.WordOutput:
    """Aligns each hypothesis with its reference. The result has the counts of each kind of error, and `wer`."""
    said, heard = ([" ".join(plain_words(text)) for text in texts] for texts in (references, hypotheses))
    if not any(said):
        raise InputError("the reference has no words")
    return jiwer.process_words(said, heard)


def wer_percent(references: Sequence[str], hypotheses: Sequence[str]) -> float:
    """All errors over all reference words."""
    return 100 * word_errors(references, hypotheses).wer
