import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numba.core import event

import rtsep
from rtsep import Engine, Settings
from tests.synthetic import speech


@pytest.mark.parametrize("settings", [{}, {"plain": True}, {"likelihood": "algonquin"}], ids=str)
def test_nothing_is_compiled_once_the_engine_is_made_whatever_arrays_come(voices, settings):
    engine, samples = Engine(voices, [], Settings(**settings)), speech("low", 1, seed=0)
    with event.install_recorder("numba:compile") as compilations:
        for block in (samples.astype(np.float64), np.repeat(samples, 2)[::2], np.frombuffer(samples.tobytes(), "f")):
            assert engine.push(block)
    assert compilations.buffer == []


KERNEL = """
from numba import njit
from rtsep.kernels import FAST
from rtsep.callee import nothing
from rtsep.kernels.simd import whole_vectors
from rtsep.signal.framing import HOP

@njit("int64()", **FAST)
def kernel():
    return whole_vectors(1) + HOP + nothing()
"""
RUN = """
from pathlib import Path
kept = lambda: {path: path.stat().st_mtime_ns for path in Path().rglob("trial.*.nbc")}
before = kept()
from rtsep.trial import kernel
print(kernel(), int(bool(kernel.stats.cache_hits) and kept() == before))
"""
CALLEE = "from numba import njit\n@njit\ndef nothing(): return {}"


@pytest.fixture
def installation(tmp_path):
    """Runs a kernel in a copy of the package. Returns its result, and whether the cache had it beforehand."""
    unneeded = shutil.ignore_patterns("__pycache__", "*.voice", "*.npz")
    shutil.copytree(Path(rtsep.__file__).parent, tmp_path / "rtsep", ignore=unneeded)
    (tmp_path / "rtsep/trial.py").write_text(KERNEL)
    (tmp_path / "rtsep/callee.py").write_text(CALLEE.format(0))

    def run(script=RUN, **places):
        environment = os.environ | {"NUMBA_CACHE_DIR": ""} | {name: str(path) for name, path in places.items()}
        said = subprocess.check_output([sys.executable, "-Bc", script], cwd=tmp_path, env=environment)
        return tuple(map(int, said.split()))

    return run


def test_the_cache_does_not_outlive_a_change_to_a_callee_or_a_constant(installation, tmp_path):
    assert [installation(), installation()] == [(256, 0), (256, 1)]
    with (tmp_path / "rtsep/kernels/simd.py").open("a") as file:
        file.write("\nwhole_vectors = register_jitable(lambda length: 100)")
    assert installation() == (340, 0)
    with (tmp_path / "rtsep/signal/framing.py").open("a") as file:
        file.write("\nHOP = 1")
    assert installation() == (101, 0)
    (tmp_path / "rtsep/callee.py").write_text(CALLEE.format(1))
    assert installation() == (102, 0)


def test_a_caller_from_the_cache_finds_a_callee_that_was_compiled_again(installation, tmp_path):
    callee = "from rtsep.kernels.linking import inner\n@inner('int64()')\ndef nothing(): return 7"
    (tmp_path / "rtsep/callee.py").write_text(callee)
    assert installation() == (263, 0)
    assert [path.unlink() for path in tmp_path.rglob("callee.*.nb?")]
    assert installation() == (263, 1)


SUMS = """
import numpy as np
from numba import njit
from rtsep.kernels import FAST, INNER, PART

@njit(**INNER)
def _sum(values):
    total = np.float32(0)
    for value in values:
        total += value / np.float32(3)
    return total

@njit(**PART)
def _first(values):
    return _sum(values[:77])

@njit("float32(float32[::1])", **FAST)
def callee(values):
    return _first(values)

@njit("float32(float32[::1])", **FAST)
def caller(values):
    return callee(values) + _sum(values)
"""
RUN_SUMS = """
import sys, zlib, numpy as np
sys.executable = {}
from numba.core import event
from rtsep.kernels.first_start import import_all
errands = []
with event.install_recorder("numba:run_pass") as passes:
    import_all(["rtsep.sums"], meanwhile=lambda: errands.append("run"))
from rtsep.sums import caller
rows = np.random.default_rng(0).standard_normal((200, 999), np.float32)
print(zlib.crc32(np.float32([caller(row) for row in rows])), int(bool(passes.buffer)), len(errands))
"""


def test_other_processes_compile_if_they_can_and_the_result_is_the_same_whoever_did(installation, tmp_path):
    (tmp_path / "rtsep/sums.py").write_text(SUMS)
    result, was_compiled_here, errands = installation(RUN_SUMS.format("sys.executable"))
    assert (was_compiled_here, errands) == (0, 1)
    for lost in ("sums.caller*", "sums.*.nb?"):
        assert [path.unlink() for path in tmp_path.rglob(lost)]
        assert installation(RUN_SUMS.format("'no such Python'")) == (result, 1, 1)


def test_a_compiling_process_reports_in_whole_lines_even_when_unbuffered():
    program = "from rtsep.kernels.first_start import compile_share; compile_share(0, [])"
    ours, theirs = socket.socketpair(type=socket.SOCK_DGRAM)  # which keeps writes apart
    with ours, theirs:
        subprocess.run([sys.executable, "-uc", program], stdout=theirs, check=True)
        assert ours.recv(100) == b"missing 0\n"


@pytest.mark.parametrize("blocked", range(3), ids=["package", "and home", "and everywhere"])
def test_an_installation_that_cannot_be_written_caches_elsewhere_or_not_at_all(installation, tmp_path, blocked):
    places = {name: tmp_path / name for name in ("XDG_CACHE_HOME", "XDG_RUNTIME_DIR")}
    # Root could write to a read-only directory, but not into a file.
    (tmp_path / "rtsep/kernels/__pycache__").touch()
    for number, place in enumerate(places.values()):
        place.touch() if number < blocked else place.mkdir()
    assert installation(**places) == (256, 0)
    used = [path.relative_to(tmp_path).parts[0] for path in tmp_path.rglob("trial.*.nbi")]
    assert used == list(places)[blocked : blocked + 1]
