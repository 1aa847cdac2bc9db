"""Runs a command under strace, in a network namespace of its own from which nothing can leave."""

import subprocess
import tempfile
from pathlib import Path


def traced(calls, *command, **options):
    """The finished command, and a line for each of the system `calls` that it or any of its processes made."""
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder, "trace")
        strace = ["strace", "--follow-forks", "--seccomp-bpf", f"--trace={calls}", f"--output={trace}"]
        isolated = ["unshare", "--map-root-user", "--net", *strace, *map(str, command)]
        done = subprocess.run(isolated, capture_output=True, text=True, timeout=600, **options)
        assert trace.exists(), done.stderr
        return done, trace.read_text().splitlines()
