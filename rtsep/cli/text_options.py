"""The options that `rtsep separate` and `rtsepd` share for transcripts."""

import argparse
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path

from rtsep.recognition.settings import TextSettings


def add_text_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("transcripts")
    group.add_argument("--no-text", action="store_true", help="separate only; needs no speech model")

    def add(flag: str, field: str, kind: Callable[[str], object], metavar: str, purpose: str) -> None:
        default = getattr(TextSettings, field)
        shown = "" if default is None else " (default: %(default)s)"
        group.add_argument(flag, dest=field, type=kind, default=default, metavar=metavar, help=purpose + shown)

    add("--model", "model", str, "ID_OR_DIR", "a wav2vec2 CTC model on the Hugging Face hub or in a directory")
    add("--endpoint-ms", "endpoint_ms", int, "MS", "the pause that ends an utterance")
    add("--max-utterance", "max_utterance_seconds", float, "SECONDS", "cut an utterance that reaches this length")
    add("--partial-ms", "partial_ms", int, "MS", "time between partials; 0 gives finals only, much faster")
    add("--lm", "language_model", Path, "FILE.arpa", "a language model, such as `rtsep lm` makes")
    add("--lm-weight", "lm_weight", float, "WEIGHT", "how much the language model counts; 0 uses none")
    add("--word-bonus", "word_bonus", float, "NATS", "added for each word; more gives more and shorter words")
    add("--hot-words", "hot_words", Path, "FILE", "names and terms to favour, written as they should appear")


def text_settings(options: argparse.Namespace) -> TextSettings | None:
    """None under `--no-text`."""
    if options.no_text:
        return None
    return TextSettings(**{field.name: getattr(options, field.name) for field in fields(TextSettings)})
