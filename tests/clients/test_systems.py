"""What a system without ipc:// does, tried here over loopback."""

import signal

import pytest

from rtsep.app.demo import private_daemon
from rtsep_clients import Subscriber, keys, systems, wire
from rtsep_daemons.publisher import publishing
from tests.cli.calling import wav
from tests.clients.harness import wait_until
from tests.daemon.test_publisher import reaches


@pytest.fixture
def without_ipc(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
    monkeypatch.setattr(systems, "HAS_IPC", False)


def test_the_default_endpoint_admits_its_owner_and_no_other_user(without_ipc, monkeypatch, tmp_path):
    endpoint = wire.default_endpoint()
    assert endpoint.startswith("tcp://127.0.0.1:")
    with publishing(endpoint) as publisher, Subscriber() as owner:
        (tmp_path / "theirs").mkdir()
        monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path / "theirs"))
        theirs = {"key": keys.guarding(wire.default_endpoint()), "daemon_key": keys.own(tmp_path / "rtsep")}
        with Subscriber(endpoint=endpoint) as keyless, Subscriber(endpoint=endpoint, **theirs) as keyed:
            assert wait_until(lambda: reaches(publisher, owner))["talker"] == "ann"
            assert not any(reaches(publisher, other) for other in (keyless, keyed) for _ in range(10))


def test_a_private_daemon_is_reached_with_keys(without_ipc, voices_dir, tmp_path):
    flags = [f"--voices={voices_dir}", f"--input={wav(tmp_path / 'a.wav', [0.0] * 8000)}", "--no-text"]
    assert list(private_daemon.daemon_messages(flags))[-1]["state"] == "stopped"


def test_an_ipc_endpoint_is_refused_in_words(without_ipc, tmp_path):
    with pytest.raises(ValueError, match="this system has no ipc"), publishing(f"ipc://{tmp_path}/socket"):
        pass


def test_a_hang_up_that_nohup_has_silenced_stays_so():
    earlier = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        assert systems.stop_signals() == [signal.SIGINT, signal.SIGTERM]
    finally:
        signal.signal(signal.SIGHUP, earlier)
