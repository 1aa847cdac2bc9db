"""BLEU (Papineni and others, 2002), counted by sacrebleu with its default tokeniser and smoothing."""

from collections.abc import Sequence

from sacrebleu.metrics.bleu import BLEU, BLEUScore


def bleu(references: Sequence[Sequence[str]], hypotheses: Sequence[str], *, lowercase: bool = False) -> BLEUScore:
    """Over the whole corpus. Each of `references` has a line for every hypothesis."""
    return BLEU(lowercase=lowercase, force=True).corpus_score(hypotheses, references)


def summary(score: BLEUScore) -> str:
    clipped = enumerate(zip(score.counts, score.totals, strict=True), 1)
    lines = [f"{length}-gram precision {matched}/{total}" for length, (matched, total) in clipped]
    lines.append(f"brevity penalty {score.bp:.3f} (length {score.sys_len}, reference length {score.ref_len})")
    return "\n".join([*lines, f"BLEU {score.score:.2f}"])
