import subprocess
import sys
import tomllib
import zipfile

import pytest

from tests.clients.harness import REPOSITORY, installed

CLIENTS = REPOSITORY / "clients"
SCRIPTS = tomllib.loads((CLIENTS / "pyproject.toml").read_text())["project"]["scripts"]


def test_the_clients_wheel_carries_the_page_and_requires_only_pyzmq_and_msgpack(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=CLIENTS, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert "rtsep_clients/web/static/index.html" in wheel.namelist()
        metadata = wheel.read(next(name for name in wheel.namelist() if name.endswith("METADATA"))).decode()
    required = [line for line in metadata.splitlines() if line.startswith("Requires-Dist") and "extra" not in line]
    assert required == ["Requires-Dist: msgpack>=1.0", "Requires-Dist: pyzmq>=25"]


def test_the_commands_load_nothing_heavy():
    modules = ", ".join(entry.partition(":")[0] for entry in SCRIPTS.values())
    loaded = subprocess.check_output([sys.executable, "-c", f"import sys, {modules}; print(*sys.modules)"], text=True)
    assert {"rtsep", "numpy", "numba", "sounddevice", "zmq"} & set(loaded.split()) == {"zmq"}


@pytest.mark.parametrize("command", SCRIPTS)
def test_help_has_an_example(command):
    assert f"example:\n  {command} " in subprocess.check_output([installed(command), "--help"], text=True)


@pytest.mark.parametrize(
    ("command", "arguments", "cause"),
    [
        ("rtsep-tail", ["--connect", "nowhere"], "'nowhere'"),
        ("rtsep-tail", ["--talker", "a/b"], "'a/b'"),
        ("rtsep-tail", ["--json", "--format", "srt"], "not allowed"),
        ("rtsep-record", ["--stdout"], "one --talker"),
        ("rtsep-record", ["--out", __file__], __file__),
        ("rtsep-play", ["--virtual-mic"], "one --talker"),
        ("rtsep-web", ["--port", "70000"], "70000"),
        ("rtsep-web", ["--host", ""], "--host"),
    ],
)
def test_bad_usage_gets_one_line_and_exit_2(launch, endpoint, command, arguments, cause):
    process = launch(installed(command), "--connect", endpoint, *arguments)
    (line,) = process.stderr
    assert cause in line
    assert process.wait() == 2
