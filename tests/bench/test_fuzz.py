import warnings

import pytest

from bench.faults import fuzz
from rtsep.errors import InputError


def refuse(path):
    raise InputError(f"{path}: no")


def refuse_namelessly(path):
    raise InputError("no")


@pytest.mark.parametrize(
    ("read", "outcome"),
    [
        (str, "read"),
        (refuse, "refused"),
        (refuse_namelessly, "a refusal that names no file"),
        (len, "TypeError"),
        (lambda path: warnings.warn("overflow", RuntimeWarning, stacklevel=1), "RuntimeWarning"),
    ],
)
def test_the_fuzzer_tells_clean_refusals_from_faults(read, outcome, tmp_path):
    assert fuzz.outcome(read, tmp_path / "file.jsgf").startswith(outcome)


def test_a_file_that_crashes_a_reader_is_kept(monkeypatch, tmp_path):
    monkeypatch.setattr(fuzz, "read_jsgf", len)
    assert fuzz.main(["--minutes", "0.001", "--out", str(tmp_path)]) == 1
    assert (tmp_path / "0-1.jsgf").exists()
