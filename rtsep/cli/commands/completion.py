"""Print a script that makes a shell complete every rtsep command."""

import argparse
import importlib
from pathlib import Path

EXAMPLE = 'eval "$(rtsep completion bash)"    # in ~/.bashrc'
# Every other script builds its parser in the module that starts it. This one is loaded by name,
# since the library does not depend on the daemon.
_PARSER_MODULES = {"rtsepd": "rtsep_daemons.options"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh"))


def run(options: argparse.Namespace) -> None:
    from importlib.metadata import distribution

    import shtab

    for script in distribution("rtsep").entry_points.select(group="console_scripts"):
        parser = importlib.import_module(_PARSER_MODULES.get(script.name, script.module)).build_parser()
        _complete_paths(parser, shtab.FILE)
        print(shtab.complete(parser, options.shell))


def _complete_paths(parser: argparse.ArgumentParser, files: object) -> None:
    """shtab offers file names for the arguments that carry its mark."""
    for action in parser._actions:
        if action.type is Path:
            vars(action)["complete"] = files
        if isinstance(action, argparse._SubParsersAction):
            for subparser in action.choices.values():
                _complete_paths(subparser, files)
