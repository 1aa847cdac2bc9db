"""The command line of a benchmark that takes no arguments."""

from collections.abc import Callable, Sequence

from rtsep.errors import InputError
from rtsep_clients.command import Parser, run


def run_alone(module: str, about: str, report: Callable[[], int | None], arguments: Sequence[str] | None) -> int:
    parser = Parser(prog=f"python -m {module}", description=about, example=f"python -m {module}")
    parser.parse_args(arguments)
    return run(parser.prog, report, InputError)
