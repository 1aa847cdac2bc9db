"""Print a script that makes a shell complete every rtsep command."""

import argparse
import importlib
from collections.abc import Iterator
from pathlib import Path

EXAMPLE = 'eval "$(rtsep completion bash)"    # in ~/.bashrc'
# Every other script builds its parser in the module that starts it. This one is loaded by name,
# since the library does not depend on the daemon.
_PARSER_MODULES = {"rtsepd": "rtsep_daemons.options"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh"))


def run(options: argparse.Namespace) -> None:
    import shtab

    for parser in parsers():
        _complete_paths(parser, shtab.FILE)
        print(shtab.complete(parser, options.shell))


def parsers() -> Iterator[argparse.ArgumentParser]:
    from importlib.metadata import distribution

    for script in distribution("rtsep").entry_points.select(group="console_scripts"):
        yield importlib.import_module(_PARSER_MODULES.get(script.name, script.module)).build_parser()


def _complete_paths(parser: argparse.ArgumentParser, files: object) -> None:
    """shtab offers file names for the arguments that carry its mark."""
    for action in parser._actions:
        if action.type is Path:
            vars(action)["complete"] = files
        if isinstance(action, argparse._SubParsersAction):
            for subparser in action.choices.values():
                _complete_paths(subparser, files)
