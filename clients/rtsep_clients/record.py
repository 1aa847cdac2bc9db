"""Save each talker's stream as a WAV file. Whatever is lost becomes silence, so the files stay aligned."""

import argparse
import contextlib
import logging
import sys
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import BinaryIO

from rtsep_clients import listening, wavfile, wire
from rtsep_clients.command import Parser
from rtsep_clients.formats import printable
from rtsep_clients.timeline import Timeline
from rtsep_clients.wire import RATE, SAMPLE_BYTES, Message

log = logging.getLogger(__name__)


class StreamFile:
    """Says where each hop belongs in a recording that begins now, or with the daemon's first sample."""

    def __init__(self, *, from_start: bool = False) -> None:
        self._began_ms = 0 if from_start else time.time_ns() // 1_000_000
        self._timeline = Timeline()
        self._origin_sample: int | None = None
        self._ends: dict[str, int] = {}

    def position(self, audio: Message) -> int:
        start_sample = self._timeline.place(audio)["start"]
        if self._origin_sample is None:
            # Having waited for the daemon, begin where its transcripts' times do, even if the first hops were missed.
            self._origin_sample = 0 if audio.get("started_ms", 0) >= self._began_ms else start_sample
        # If the clock was set back between two runs, carry on rather than record over the first.
        self._origin_sample = min(self._origin_sample, start_sample - self._ends.get(audio["talker"], 0))
        position = start_sample - self._origin_sample
        self._ends[audio["talker"]] = position + len(audio["pcm"]) // SAMPLE_BYTES
        return position

    def earlier_position(self, sound: Message) -> int:
        """Of sound that is told again. It is below zero if that was before the recording began."""
        return -1 if self._origin_sample is None else self._timeline.place(sound)["start"] - self._origin_sample


class Recorder:
    """Writes `<talker>.wav` in `directory`, all of one length, and never over an existing file."""

    def __init__(self, directory: Path, *, from_start: bool = False) -> None:
        self._directory = directory
        self._tape = StreamFile(from_start=from_start)
        self._files: dict[str, wavfile.WavFile] = {}
        self._files_begin_sample = 0
        self._length_samples = 0

    def write(self, message: Message) -> None:
        """Messages other than audio are passed over."""
        if wire.family(message) != "audio":
            return
        position = self._tape.position(message)
        if position - self._files_begin_sample >= wavfile.MAX_SAMPLES:
            self.close()
            self._files_begin_sample = position
        start_sample = max(0, position - self._files_begin_sample)
        self._file(message["talker"]).write(start_sample, message["pcm"])
        self._length_samples = max(self._length_samples, start_sample + len(message["pcm"]) // SAMPLE_BYTES)

    def replace(self, mended: Message) -> None:
        if (start_sample := self._tape.earlier_position(mended) - self._files_begin_sample) >= 0:
            self._file(mended["talker"]).write(start_sample, mended["pcm"])

    def close(self) -> None:
        while self._files:
            self._files.popitem()[1].close(self._length_samples)
        self._length_samples = 0

    def _file(self, talker: str) -> wavfile.WavFile:
        if talker not in self._files:
            self._files[talker] = wavfile.WavFile(self._directory, printable(talker).replace("/", "_"))
            log.info("writing %s", self._files[talker].path)
        return self._files[talker]


def write_pcm(messages: Iterable[Message], output: BinaryIO) -> None:
    """One talker's samples, with silence for those that were lost."""
    tape, written_samples = StreamFile(), 0
    for audio in (message for message in messages if wire.family(message) == "audio"):
        position = tape.position(audio)
        for second in range(written_samples, position, RATE):
            output.write(bytes(min(RATE, position - second) * SAMPLE_BYTES))
        output.write(audio["pcm"])
        output.flush()
        written_samples = position + len(audio["pcm"]) // SAMPLE_BYTES


def build_parser() -> Parser:
    parser = Parser(prog="rtsep-record", description=__doc__, example="rtsep-record --out meeting")
    listening.add_arguments(parser)
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--out", type=Path, default=Path(), metavar="DIR", help="where to write (default: here)")
    output.add_argument("--stdout", action="store_true", help="one --talker as raw PCM: 16 kHz, 16-bit LE, mono")
    return parser


def record(options: argparse.Namespace) -> None:
    with listening.subscribe("audio", options) as subscriber:
        messages = listening.follow(subscriber, options.talkers)
        if options.stdout:
            write_pcm(messages, sys.stdout.buffer)
            return
        options.out.mkdir(parents=True, exist_ok=True)
        try:
            with contextlib.closing(Recorder(options.out)) as recorder:
                for message in messages:
                    recorder.write(message)
        except OSError as error:
            error.filename = error.filename or options.out  # a full disk names no file
            raise


def main(arguments: Sequence[str] | None = None) -> int:
    parser = build_parser()
    options = parser.parse_args(arguments)
    if options.stdout and len(options.talkers) != 1:
        parser.error("--stdout needs exactly one --talker")
    if options.stdout and sys.stdout.isatty():
        parser.error("--stdout writes raw audio: send it to a pipe or a file, not to the terminal")
    return listening.run_client(parser.prog, lambda: record(options))
