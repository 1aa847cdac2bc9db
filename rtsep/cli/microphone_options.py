"""The flags that choose a microphone."""

from argparse import ArgumentParser


def add_microphone_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--device", metavar="D", help="a number or part of a name from `rtsep devices`")
    parser.add_argument("--channel", type=int, metavar="N", help="use this channel alone, counted from 1")
