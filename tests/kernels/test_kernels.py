import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numba.core import event
from numba.core.dispatcher import Dispatcher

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


def test_a_kernel_calls_only_its_own_files_kernels_since_the_cache_would_miss_an_edit_elsewhere(voices):
    Engine(voices, [], Settings(likelihood="algonquin"))
    modules = [module for name, module in sys.modules.items() if name.startswith("rtsep.")]
    kernels = {each.py_func for module in modules for each in vars(module).values() if isinstance(each, Dispatcher)}
    calls = {
        (kernel.__module__, callee.py_func.__module__)
        for kernel in kernels
        for callee in map(kernel.__globals__.get, kernel.__code__.co_names)
        if isinstance(callee, Dispatcher)
    }
    assert len(calls) > 5
    assert [(caller, callee) for caller, callee in calls if callee not in (caller, "rtsep.kernels.simd")] == []


def test_an_installation_that_cannot_be_written_caches_in_the_users_directory(tmp_path):
    shutil.copytree(Path(rtsep.__file__).parent, tmp_path / "rtsep", ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "rtsep/signal/__pycache__").touch()  # root could write to a read-only directory, but not into a file
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache"), "NUMBA_CACHE_DIR": ""}
    subprocess.run([sys.executable, "-c", "import rtsep.signal.noise"], cwd=tmp_path, env=environment, check=True)
    assert list((tmp_path / "cache").rglob("noise.*.nbi"))
