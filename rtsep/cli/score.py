"""Score a transcript, a translation or a separated stream against its reference."""

import argparse
from pathlib import Path

from rtsep.errors import InputError
from rtsep.files.textfile import read_text
from rtsep.scoring.pairing import MAX_TEXT_BYTES, parallel_lines, talker_texts
from rtsep_clients.formats import printable

EXAMPLE = "rtsep score wer said.txt out/events.jsonl"
_MAX_BLEU_BYTES = 16_000_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    measures = parser.add_subparsers(dest="measure", required=True, metavar="MEASURE")

    def add(name: str, purpose: str, files: str) -> argparse.ArgumentParser:
        return measures.add_parser(name, help=purpose, description=purpose, example=f"rtsep score {name} {files}")

    wer = add("wer", "word error rate, with the alignment", "said.txt out/events.jsonl")
    wer.add_argument("reference", type=Path, help="a sentence a line; for an events file, lines of `talker: words`")
    wer.add_argument("hypothesis", type=Path, help="a sentence a line, or a .jsonl events file to score each talker")
    wer.add_argument("--whole", action="store_true", help="take each file as one text, wherever its lines break")

    bleu = add("bleu", "BLEU against one or more references", "first.txt second.txt translated.txt")
    bleu.add_argument("references", type=Path, nargs="+", metavar="reference", help="a sentence a line")
    bleu.add_argument("hypothesis", type=Path, help="a sentence a line")
    bleu.add_argument("--lowercase", action="store_true", help="ignore case")

    sisdr = add("sisdr", "scale-invariant signal-to-distortion ratio", "ann.wav out/ann.wav --mixture mix.wav")
    sisdr.add_argument("reference", type=Path, help="the talker alone")
    sisdr.add_argument("estimate", type=Path, help="the separated stream, of the same length")
    sisdr.add_argument("--mixture", type=Path, metavar="AUDIO", help="also give the improvement over this")


def run(options: argparse.Namespace) -> None:
    if options.measure == "bleu":
        _bleu(options)
    elif options.measure == "sisdr":
        _si_sdr(options)
    elif options.hypothesis.suffix.lower() == ".jsonl":
        _wer_by_talker(options)
    else:
        _wer(options)


def _wer(options: argparse.Namespace) -> None:
    from rtsep.scoring import wer

    paths = options.reference, options.hypothesis
    said, heard = ([read_text(path, MAX_TEXT_BYTES)] for path in paths) if options.whole else parallel_lines(paths)
    wer.require_words(said)
    errors = wer.word_errors(said, heard)
    print(wer.alignment_report(errors) + wer.summary(errors))


def _wer_by_talker(options: argparse.Namespace) -> None:
    from rtsep.scoring import wer

    texts = talker_texts(options.reference, options.hypothesis)
    wer.require_words([said for said, _ in texts.values()])
    by_talker = {printable(talker): wer.word_errors([said], [heard]) for talker, (said, heard) in texts.items()}
    for talker, errors in by_talker.items():
        if report := wer.alignment_report(errors):
            print(f"=== {talker} ===\n" + report.partition("\n")[2], end="")
    for talker, errors in by_talker.items():
        print(f"{talker}: {wer.summary(errors)}")
    print(wer.summary(wer.word_errors(*zip(*texts.values(), strict=True))))


def _bleu(options: argparse.Namespace) -> None:
    from rtsep.scoring import bleu

    *references, hypotheses = parallel_lines([*options.references, options.hypothesis], _MAX_BLEU_BYTES)
    if not any(line.strip() for lines in references for line in lines):
        raise InputError("the references have no words")
    print(bleu.summary(bleu.bleu(references, hypotheses, lowercase=options.lowercase)))


def _si_sdr(options: argparse.Namespace) -> None:
    from rtsep.audio.audiofile import read_audio
    from rtsep.scoring.sisdr import si_sdr

    reference = read_audio(options.reference)

    def score(path: Path) -> float:
        samples = read_audio(path)
        try:
            return si_sdr(samples, reference)
        except InputError as error:
            raise InputError(f"{path} against {options.reference}: {error}") from error

    score_db = score(options.estimate)
    gain = f"\nimprovement {score_db - score(options.mixture):.2f} dB" if options.mixture else ""
    print(f"SI-SDR {score_db:.2f} dB{gain}")
