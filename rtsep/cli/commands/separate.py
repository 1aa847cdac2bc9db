"""Separate and transcribe a recording, as fast as the live engine can go.

Writes NAME.wav for each talker, events.jsonl, and transcript.txt, .srt, .vtt and .rttm.
"""

import argparse
from pathlib import Path

from rtsep.cli.engine_options import add_engine_arguments, build_engine
from rtsep.cli.text_options import add_text_arguments, text_settings

EXAMPLE = "rtsep separate interview.flac --talkers ann,bob --out interview"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("mixture", type=Path, metavar="MIX", help="a WAV, FLAC, Ogg or MP3 file")
    add("--out", type=Path, required=True, metavar="DIR", help="where to write")
    add("--channel", type=int, metavar="N", help="use only this channel, counting from 1 (default: mix them)")
    add("--plot", action="store_true", help="also draw plot.png: the spectrogram coloured by talker, and the posterior")
    add_engine_arguments(parser)
    add_text_arguments(parser)
    # Nobody is watching these partials, and at the daemon's pace they would take most of the time.
    parser.set_defaults(partial_ms=2000)


def run(options: argparse.Namespace) -> None:
    from rtsep.cli.separation_job import Job
    from rtsep_clients.formats import printable

    text = text_settings(options)
    job = Job(options.mixture, options.channel, options.out, text=text is not None, plot=options.plot)
    engine = build_engine(options)
    transcriber = None
    if text and not options.grammar:  # under a grammar the engine transcribes by itself
        from rtsep.recognition.loading import build_transcriber

        transcriber = build_transcriber(text)
    for path in job.run(engine, transcriber, engine.talkers if options.talkers else ()):
        print(printable(str(path)))
