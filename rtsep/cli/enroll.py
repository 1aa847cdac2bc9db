"""Learn a voice from recordings of one person, or from the microphone.

Five seconds of speech are enough to be named, and a minute or more separates better.
"""

import argparse
import math
import re
from pathlib import Path

from rtsep.app.options import MICROPHONE, VOICES, add_options
from rtsep.errors import InputError

EXAMPLE = (
    "rtsep enroll ann --mic\n  rtsep enroll bob recordings/bob/\n  rtsep enroll cy call.mp3 --start 1:30 --end 4:00"
)
_MIC_SECONDS = 180


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("name", metavar="NAME", help="what to call the voice")
    # With nargs="*", argparse before Python 3.12 refuses files that follow a flag.
    add("audio", type=Path, nargs="+", default=[], metavar="AUDIO", help="files or directories").required = False
    add("--mic", action="store_true", help="record instead, with text to read and a level meter")
    add("--seconds", type=_seconds, metavar="TIME", help=f"with --mic: the longest take ({_MIC_SECONDS})")
    add_options(parser, VOICES, MICROPHONE)
    add("--start", type=_seconds, default=0, metavar="TIME", help="where in one file to begin: seconds or [H:]M:S")
    add("--end", type=_seconds, default=math.inf, metavar="TIME", help="where in one file to stop")
    existing = parser.add_mutually_exclusive_group()
    existing.add_argument("--add", action="store_true", help="extend the voice of this name")
    existing.add_argument("--force", action="store_true", help="replace the voice of this name")
    add("--transcripts", type=Path, metavar="FILE", help="lines of '<audio file's stem> <words>', to teach --grammar")
    add("--grammar", type=Path, metavar="FILE", help="the JSGF grammar that --transcripts teaches")


def run(options: argparse.Namespace) -> None:
    _check_usage(options)
    from rtsep.app.enrolment import enrolling

    if options.mic:
        source = enrolling.from_microphone(
            options.device, options.channel, options.seconds or _MIC_SECONDS, add=options.add
        )
        enrolling.learn(options.name, options.voices, source, add=options.add, force=options.force)
        return
    files = enrolling.Files(options.audio, options.channel, options.start, options.end)
    teacher = enrolling.teacher(options.transcripts, options.grammar, files) if options.grammar else None
    enrolling.learn(options.name, options.voices, files, teacher, add=options.add, force=options.force)


def _check_usage(options: argparse.Namespace) -> None:
    stretch = options.start > 0 or options.end < math.inf
    for wrong, complaint in (
        (options.mic == bool(options.audio), "give either audio files or --mic"),
        (not options.mic and (options.device, options.seconds) != (None, None), "--device and --seconds need --mic"),
        (options.seconds == 0, "--seconds must be more than 0"),
        (options.mic and stretch, "--start and --end are for a file; --seconds limits --mic"),
        (options.start >= options.end, "--end must come after --start"),
        (bool(options.transcripts) != bool(options.grammar), "--transcripts and --grammar need each other"),
        (options.grammar and (options.mic or stretch), "--transcripts needs whole files: no --mic, --start or --end"),
    ):
        if wrong:
            raise InputError(complaint)


def _seconds(text: str) -> float:
    if not re.fullmatch(r"(\d{1,9}:){0,2}\d{1,9}(\.\d*)?", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a time such as 90, 1:30 or 0:01:30.5")
    return sum(float(part) * 60**place for place, part in enumerate(reversed(text.split(":"))))
