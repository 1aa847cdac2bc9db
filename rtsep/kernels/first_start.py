"""When an import finds a kernel missing from the cache, a process on each core compiles all that the import needs."""

import gc
import importlib
import os
import subprocess
import sys
import traceback
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from subprocess import DEVNULL

from filelock import Timeout

from rtsep.kernels.cores import usable_cores
from rtsep_clients.systems import memory_bytes

# With more, the longest kernel would still take as long.
_MOST_PROCESSES, _PROCESS_BYTES = 8, 10**9
_PROGRAM = f"import sys; from {__name__} import compile_share; compile_share(float(sys.argv[1]), sys.argv[2:])"
_MISSING, _MADE = "missing", "made"
_tried: set[str] = set()
_plans: list[tuple[Sequence[str], Callable[[], None]]] = []


def import_all(modules: Sequence[str], meanwhile: Callable[[], None]) -> None:
    """If kernels are missing, all of theirs are compiled in one go, and `meanwhile` is called.

    That happens in the middle of an import, so it must not use a module that has kernels.
    """
    _plans.append((modules, meanwhile))
    try:
        for module in modules:
            importlib.import_module(module)
    finally:
        _plans.clear()


def compile_what_is_being_imported() -> None:
    """Whatever goes wrong there is met again by the import, which compiles by itself what is still missing."""
    frames = (frame for frame, _ in traceback.walk_stack(None) if frame.f_code.co_name == "<module>")
    importing = [name for frame in frames if (name := frame.f_globals.get("__name__", "")).startswith("rtsep.")]
    if importing and importing[-1] not in _tried and sys.executable and not getattr(sys, "frozen", False):
        modules, meanwhile = _plans.pop() if _plans else (importing[-1:], lambda: None)
        _tried.update(modules)
        _compile_in_processes(modules, meanwhile)


def _compile_in_processes(modules: Sequence[str], meanwhile: Callable[[], None]) -> None:
    from tqdm import tqdm

    count = max(1, min(usable_cores(), _MOST_PROCESSES, memory_bytes() // _PROCESS_BYTES))
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    with ExitStack() as stack:
        reading, writing = os.pipe()
        news = stack.enter_context(os.fdopen(reading, encoding="utf-8"))
        with os.fdopen(writing, "wb") as theirs, suppress(OSError):
            for number in range(count):
                command = [sys.executable, "-Pc", _PROGRAM, str(number / count), *modules]
                process = subprocess.Popen(command, stdin=DEVNULL, stdout=theirs, stderr=DEVNULL, env=environment)
                stack.callback(stack.enter_context(process).kill)
        meanwhile()
        bar = stack.enter_context(tqdm(desc="compiling for this CPU, once", unit=" kernels", leave=False, disable=None))
        for word, _, total in (line.partition(" ") for line in news):
            if word == _MISSING:
                bar.total = max(bar.total or 0, int(total))
            bar.update(word == _MADE)


def compile_share(start: float, modules: Sequence[str]) -> None:
    """Takes each kernel that nobody else has, from that far down the list on: neighbours have parts in common."""
    from rtsep.kernels.dispatcher import Kernel

    gc.disable()  # little of what the compiler makes is garbage
    Kernel.declared = []
    for module in modules:
        importlib.import_module(module)
    missing = [kernel for kernel in Kernel.declared if kernel.missing()]
    _tell(f"{_MISSING} {len(missing)}")
    first = int(start * len(missing))
    for kernel in [*missing[first:], *missing[:first]]:
        with suppress(Timeout), kernel.lock(wait=False):
            if signatures := kernel.missing():
                for signature in signatures:
                    kernel.build(signature)
                _tell(_MADE)  # which ends this process if nobody is waiting any more
    os._exit(0)


def _tell(line: str) -> None:
    """In one write, since the processes share a pipe. Under PYTHONUNBUFFERED, `print` makes several."""
    os.write(sys.stdout.fileno(), f"{line}\n".encode())
