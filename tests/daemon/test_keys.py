import shutil
import signal
import stat
import subprocess
import sys
from contextlib import ExitStack, closing

import pytest

from rtsep_clients import Subscriber, wire
from rtsep_daemons.publisher import publishing
from tests.cli.calling import refusal, succeed
from tests.clients.harness import wait_until
from tests.daemon.running import COMMAND, PATIENCE_SECONDS
from tests.daemon.test_publisher import free_port, reaches


@pytest.fixture
def keys(tmp_path):
    """The daemon `desk`, a listed subscriber `laptop` and an unlisted one `guest`."""
    for name in ("desk", "laptop", "guest"):
        succeed("keygen", tmp_path / name)
    (tmp_path / "allowed").mkdir()
    shutil.copy(tmp_path / "laptop.key", tmp_path / "allowed")
    return tmp_path


def test_a_secret_is_for_its_owner_alone_and_is_never_replaced(keys):
    secret = (keys / "desk.key_secret").read_bytes()
    assert stat.S_IMODE((keys / "desk.key_secret").stat().st_mode) == 0o600
    assert "secret-key" not in (keys / "desk.key").read_text()
    assert "exists already" in refusal("keygen", keys / "desk")
    assert (keys / "desk.key_secret").read_bytes() == secret


def test_only_listed_keys_hear_anything_and_a_key_can_be_listed_meanwhile(keys):
    endpoint = f"tcp://127.0.0.1:{free_port()}"
    with publishing(endpoint, (keys / "desk.key_secret", keys / "allowed")) as publisher, ExitStack() as stack:

        def subscriber(name):
            own = {"key": keys / f"{name}.key_secret", "daemon_key": keys / "desk.key"} if name else {}
            return stack.enter_context(Subscriber(endpoint=endpoint, **own))

        keyless, guest, laptop = subscriber(None), subscriber("guest"), subscriber("laptop")
        assert wait_until(lambda: reaches(publisher, laptop))["talker"] == "ann"
        assert not any(reaches(publisher, unlisted) for unlisted in (keyless, guest) for _ in range(10))
        shutil.copy(keys / "guest.key", keys / "allowed")
        guest = subscriber("guest")
        assert wait_until(lambda: reaches(publisher, guest))


def test_the_commands_take_keys(keys, voices_dir):
    endpoint = f"tcp://127.0.0.1:{free_port()}"
    daemon_flags = "--bind", endpoint, "--key", keys / "desk.key_secret", "--allow", keys / "allowed"
    client_flags = "--connect", endpoint, "--key", keys / "laptop.key_secret", "--daemon-key", keys / "desk.key"
    engine_flags = "--voices", voices_dir, "--talkers", "low", "--no-text", "--input", "-"
    tail = [sys.executable, "-c", "from rtsep_clients.tail import main; main()", *client_flags, "--once"]
    with (
        subprocess.Popen([*COMMAND, *engine_flags, *daemon_flags], stdin=subprocess.PIPE) as daemon,
        subprocess.Popen(tail, stderr=subprocess.PIPE, text=True) as client,
        closing(daemon.stdin),
    ):
        try:
            assert any("the daemon is running" in line for line in client.stderr)
            daemon.send_signal(signal.SIGTERM)
            assert (daemon.wait(PATIENCE_SECONDS), client.wait(PATIENCE_SECONDS)) == (0, 0)
        finally:
            client.kill()


def test_a_key_file_saved_on_windows_is_the_same_key(keys):
    from rtsep_clients.keys import read_public

    (keys / "copy.key").write_bytes(b"\xef\xbb\xbf" + (keys / "desk.key").read_bytes().replace(b"\n", b"\r\n"))
    assert read_public(keys / "copy.key") == read_public(keys / "desk.key")


@pytest.mark.parametrize(
    ("key", "daemon_key", "cause"),
    [
        ("laptop.key", "desk.key", "is a public key"),
        ("laptop.key_secret", "nonesuch.key", "no such file"),
        ("laptop.key_secret", "notes.key", "not a key file"),
        ("laptop.key_secret", None, "or neither"),
    ],
)
def test_a_wrong_key_file_is_named(keys, key, daemon_key, cause):
    (keys / "notes.key").write_text('public-key = "short"')
    with pytest.raises(wire.WireError, match=cause):
        Subscriber(endpoint="tcp://127.0.0.1:1", key=keys / key, daemon_key=daemon_key and keys / daemon_key)
