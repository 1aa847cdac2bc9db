"""Score a transcript, who spoke when, a translation or a separated stream against its reference."""

import argparse
import json
import math
from collections.abc import Callable
from pathlib import Path
from statistics import fmean

from rtsep.errors import InputError
from rtsep.files.textfile import read_text
from rtsep.scoring import pairing
from rtsep.scoring.report import Report, error_report
from rtsep_clients.formats import printable

EXAMPLE = "rtsep score wer said.txt out/events.jsonl"
_MAX_BLEU_BYTES = 16_000_000
# Where a folder may hold the transcript of a recording. `rtsep separate` makes a folder for each.
_TRANSCRIPTS = ("{}.txt", "{}.jsonl", "{}/events.jsonl")
_STREAM_SUFFIXES, _STREAMS = (".wav", ".flac"), ("{}.wav", "{}.flac")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    measures = parser.add_subparsers(dest="measure", required=True, metavar="MEASURE")

    def add(name: str, score: Callable[..., Report], purpose: str, files: str) -> argparse.ArgumentParser:
        measure = measures.add_parser(name, help=purpose, description=purpose, example=f"rtsep score {name} {files}")
        measure.add_argument("--json", action="store_true", help="print the figures as one JSON object")
        measure.set_defaults(score=score)
        return measure

    wer = add("wer", _wer, "word error rate, with the alignment; of files or folders", "said.txt out/events.jsonl")
    wer.add_argument("reference", type=Path, help="a sentence a line; for an events file, lines of `talker: words`")
    wer.add_argument("hypothesis", type=Path, help="a sentence a line, or a .jsonl events file to score each talker")
    wer.add_argument("--whole", action="store_true", help="take each file as one text, wherever its lines break")

    cpwer = add("cpwer", _cpwer, "word errors under the best match of talkers; of files or folders", "said/ out/")
    cpwer.add_argument("reference", type=Path, help="lines of `talker: words`")
    cpwer.add_argument("hypothesis", type=Path, help="the same, or a .jsonl events file")
    for measure in (wer, cpwer):
        measure.add_argument("--normalise", "--normalize", action="store_true", help="by Whisper's rules for English")

    der = add("der", _der, "who-spoke-when error; of files or folders", "reference.rttm out/transcript.rttm")
    der.add_argument("reference", type=Path, help="RTTM")
    der.add_argument("hypothesis", type=Path, help="RTTM")
    der.add_argument("--collar", type=float, default=0, metavar="SECONDS", help="skip this either side of a boundary")

    bleu = add("bleu", _bleu, "BLEU against one or more references", "first.txt second.txt translated.txt")
    bleu.add_argument("references", type=Path, nargs="+", metavar="reference", help="a sentence a line")
    bleu.add_argument("hypothesis", type=Path, help="a sentence a line")
    bleu.add_argument("--lowercase", action="store_true", help="ignore case")

    sisdr = add("sisdr", _si_sdr, "scale-invariant signal-to-distortion ratio", "ann.wav out/ann.wav --mixture mix.wav")
    sisdr.add_argument("reference", type=Path, help="the talker alone, or a folder of talkers")
    sisdr.add_argument("estimate", type=Path, help="the separated stream, of the same length, or a folder of them")
    sisdr.add_argument("--mixture", type=Path, metavar="AUDIO", help="also give the improvement over this")


def run(options: argparse.Namespace) -> None:
    report = options.score(options)
    print(json.dumps(report.figures) if options.json else "\n".join(map(printable, report.text.split("\n"))))


def _wer(options: argparse.Namespace) -> Report:
    from rtsep.scoring import wer

    normalise = wer.whisper_normaliser() if options.normalise else wer.plain
    is_folder, parts, alignments = options.reference.is_dir(), {}, ""
    for name, paths in pairing.paired_files(options.reference, options.hypothesis, [".txt"], _TRANSCRIPTS).items():
        if pairing.is_events(paths[1]):
            for talker, (said, heard) in pairing.talker_texts(*paths).items():
                errors = wer.word_errors([said], [heard], normalise)
                parts[f"{name}/{talker}" if is_folder else talker] = wer.counts(errors)
                if alignment := wer.alignment_report(errors):
                    alignments += f"=== {talker} ===\n" + alignment.partition("\n")[2]
        else:
            whole = ([read_text(path, pairing.MAX_TEXT_BYTES)] for path in paths)
            references, hypotheses = whole if options.whole else pairing.parallel_lines(paths)
            errors = wer.word_errors(references, hypotheses, normalise)
            parts[name], alignments = wer.counts(errors), wer.alignment_report(errors)
    itemised = is_folder or pairing.is_events(options.hypothesis)
    return error_report("WER", parts, itemised=itemised, preamble="" if is_folder else alignments)


def _cpwer(options: argparse.Namespace) -> Report:
    from rtsep.scoring import wer

    normalise = wer.whisper_normaliser() if options.normalise else wer.plain
    pairs = pairing.paired_files(options.reference, options.hypothesis, [".txt"], _TRANSCRIPTS)
    parts = {
        name: wer.permuted_counts(pairing.said_by_talker(said), pairing.heard_by_talker(heard), normalise)
        for name, (said, heard) in pairs.items()
    }
    return error_report("cpWER", parts, itemised=options.reference.is_dir())


def _der(options: argparse.Namespace) -> Report:
    from rtsep.scoring.diarisation import error_seconds, paired_turns

    if not 0 <= options.collar < math.inf:
        raise InputError(f"--collar must be 0 or more seconds, not {options.collar}")
    recordings = paired_turns(options.reference, options.hypothesis)
    parts = {name: error_seconds(said, heard, options.collar) for name, (said, heard) in recordings.items()}
    return error_report("DER", parts, itemised=len(parts) > 1)


def _bleu(options: argparse.Namespace) -> Report:
    from rtsep.scoring import bleu

    *references, hypotheses = pairing.parallel_lines([*options.references, options.hypothesis], _MAX_BLEU_BYTES)
    if not any(line.strip() for lines in references for line in lines):
        raise InputError("the references have no words")
    score = bleu.bleu(references, hypotheses, lowercase=options.lowercase)
    figures = {"bleu": score.score, "brevity_penalty": score.bp, "matched": score.counts, "totals": score.totals}
    return Report(bleu.summary(score), figures)


def _si_sdr(options: argparse.Namespace) -> Report:
    pairs = pairing.paired_files(options.reference, options.estimate, _STREAM_SUFFIXES, _STREAMS)
    parts = {name: _stream_figures(*paths, options.mixture) for name, paths in pairs.items()}
    means = {kind: fmean(figures[kind] for figures in parts.values()) for kind in next(iter(parts.values()))}
    labels = {"si_sdr_db": "SI-SDR", "improvement_db": "improvement"}
    listed = parts if options.reference.is_dir() else {}
    rows = [*((f"{name}: ", figures) for name, figures in listed.items()), ("", means)]
    text = "\n".join(f"{name}{labels[kind]} {db:.2f} dB" for name, figures in rows for kind, db in figures.items())
    return Report(text, means | ({"parts": listed} if listed else {}))


def _stream_figures(reference: Path, estimate: Path, mixture: Path | None) -> dict[str, float]:
    from rtsep.audio.audiofile import read_audio
    from rtsep.scoring.sisdr import si_sdr

    true = read_audio(reference)

    def score(path: Path) -> float:
        samples = read_audio(path)
        try:
            return si_sdr(samples, true)
        except InputError as error:
            raise InputError(f"{path} against {reference}: {error}") from error

    score_db = score(estimate)
    return {"si_sdr_db": score_db} | ({"improvement_db": score_db - score(mixture)} if mixture else {})
