"""Print the live transcript: on a terminal with partials that update in place, in a pipe one final a line."""

import argparse
from collections.abc import Sequence

from rtsep_clients import captions, formats, listening, wire
from rtsep_clients.command import Parser
from rtsep_clients.timeline import Timeline


def build_parser() -> Parser:
    parser = Parser(prog="rtsep-tail", description=__doc__, example="rtsep-tail --format vtt > meeting.vtt")
    listening.add_arguments(parser)
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--json", action="store_true", help="every text message, partials too, as a line of JSON")
    output.add_argument("--format", type=str.lower, choices=formats.FORMATS, help="write the finals in this format")
    return parser


def tail(options: argparse.Namespace) -> None:
    with listening.subscribe("text", options) as subscriber:
        messages = listening.follow(subscriber, options.talkers)
        if options.json:
            captions.write(f"{wire.to_json(message)}\n" for message in messages if wire.family(message) == "text")
        elif options.format:
            captions.write(formats.stream(options.format, map(Timeline().place, messages)))
        else:
            captions.show(messages)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = build_parser()
    options = parser.parse_args(arguments)
    return listening.run_client(parser.prog, lambda: tail(options))
