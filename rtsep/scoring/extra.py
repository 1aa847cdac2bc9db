"""The libraries that only some scores need."""

from collections.abc import Iterator
from contextlib import contextmanager

from rtsep.errors import InputError


@contextmanager
def needing_the_score_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(f'this score needs {error.name}: in rtsep\'s folder, run pip install ".[score]"') from error
