"""Word error rate, counted by jiwer on words without case or punctuation."""

from collections.abc import Sequence

import jiwer

from rtsep.errors import InputError
from rtsep.text.spelling import plain_words


def word_errors(references: Sequence[str], hypotheses: Sequence[str]) -> jiwer.WordOutput:
    """Aligns each hypothesis with its reference. The result has the counts of each kind of error, and `wer`."""
    said, heard = ([" ".join(plain_words(text)) for text in texts] for texts in (references, hypotheses))
    return jiwer.process_words(said, heard)


def wer_percent(references: Sequence[str], hypotheses: Sequence[str]) -> float:
    """All errors over all reference words."""
    require_words(references)
    return 100 * word_errors(references, hypotheses).wer


def require_words(references: Sequence[str]) -> None:
    if not any(map(plain_words, references)):
        raise InputError("the reference has no words")


def alignment_report(errors: jiwer.WordOutput) -> str:
    """Each pair that has an error, one text over the other, with S, D or I under each error."""
    return jiwer.visualize_alignment(errors, show_measures=False, line_width=100)


def summary(errors: jiwer.WordOutput) -> str:
    words = errors.hits + errors.substitutions + errors.deletions
    rate = f"{100 * errors.wer:.2f}%" if words else "undefined"
    kinds = f"substituted {errors.substitutions}, deleted {errors.deletions}, inserted {errors.insertions}"
    return f"WER {rate} (words {words}, {kinds})"
