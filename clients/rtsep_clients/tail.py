"""Print the live transcript: on a terminal with partials that update in place, in a pipe one final a line."""

import argparse
import contextlib
from collections.abc import Iterable, Iterator, Sequence

from rtsep_clients import captions, formats, listening, wire
from rtsep_clients.command import Parser
from rtsep_clients.timeline import Timeline


def build_parser() -> Parser:
    parser = Parser(prog="rtsep-tail", description=__doc__, example="rtsep-tail --format vtt > meeting.vtt")
    listening.add_arguments(parser)
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--json", action="store_true", help="every text message, partials too, as a line of JSON")
    output.add_argument("--format", type=str.lower, choices=formats.FORMATS, help="write the finals in this format")
    parser.add_argument("--name", default=formats.LIVE, help="the recording's name in md and rttm (default: live)")
    return parser


def tail(options: argparse.Namespace) -> None:
    topics = [wire.topic("text", talker) for talker in options.talkers or [None]]
    # `speakers/` tells the time while nobody speaks, so that cues which wait for earlier ones are let go.
    clock = [wire.topic("speakers")] if options.format and formats.FORMATS[options.format].needs_order else []
    with listening.connect(
        options, *clock, *topics, wire.topic("names"), wire.topic("status"), once=options.once
    ) as subscriber:
        messages = _until_interrupted(listening.follow(subscriber, options.talkers))
        if options.json:
            captions.write(f"{wire.to_json(message)}\n" for message in messages if wire.family(message) == "text")
        elif options.format:
            captions.write(formats.stream(options.format, map(Timeline().place, messages), options.name))
        else:
            captions.show(messages)


def _until_interrupted(messages: Iterable[wire.Message]) -> Iterator[wire.Message]:
    """Ctrl-C ends the messages and not the writing, so that the cues still held reach the file."""
    with contextlib.suppress(KeyboardInterrupt):
        yield from messages


def main(arguments: Sequence[str] | None = None) -> int:
    parser = build_parser()
    options = parser.parse_args(arguments)
    return listening.run_client(parser.prog, lambda: tail(options))
