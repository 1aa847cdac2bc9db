"""Calls the `rtsep` command in this process."""

import contextlib
import io
from typing import NamedTuple

import soundfile

from rtsep.cli.main import main
from rtsep.signal.framing import RATE


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


def call(*arguments):
    with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.redirect_stderr(io.StringIO()) as err:
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as exit:
            status = exit.code
    return Outcome(status, out.getvalue(), err.getvalue())


def succeed(*arguments):
    outcome = call(*arguments)
    assert outcome.status == 0, outcome.err
    return outcome.out


def refusal(*arguments):
    outcome = call(*arguments)
    assert (outcome.status, len(outcome.err.splitlines())) == (2, 1), outcome
    return outcome.err


def wav(path, samples):
    soundfile.write(path, samples, RATE, "FLOAT")
    return path


def contents(directory):
    return {path: path.is_file() and path.read_bytes() for path in directory.rglob("*")}
