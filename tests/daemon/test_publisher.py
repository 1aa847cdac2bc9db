import socket
import stat

import numpy as np
import pytest
import zmq

from rtsep import Audio, InputError
from rtsep.app.messages import audio_fields
from rtsep_clients import Subscriber, wire
from rtsep_daemons.publisher import publishing
from tests.clients.harness import PATIENCE_SECONDS, wait_until


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def hop(number):
    return audio_fields(Audio("ann", 240 * number, np.zeros(240, np.float32), False), 0)


def reaches(publisher, subscriber):
    publisher.send(*hop(0))
    return subscriber.receive(0.05)


def test_the_default_socket_is_for_its_owner_alone_and_goes_at_exit(sockets, monkeypatch):
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(sockets))
    path = sockets / "rtsep" / "socket"
    with publishing(wire.default_endpoint()):
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
        assert stat.S_IMODE(path.parent.stat().st_mode) == 0o700
    assert not path.exists()


def test_a_second_daemon_is_refused_and_the_first_goes_on(sockets):
    endpoint = f"ipc://{sockets}/socket"
    with publishing(endpoint) as first:
        with pytest.raises(InputError, match="in use by another rtsepd"), publishing(endpoint):
            pass
        with Subscriber(endpoint=endpoint) as subscriber:
            assert wait_until(lambda: reaches(first, subscriber))["talker"] == "ann"


def test_a_socket_left_by_a_killed_daemon_is_taken_over(sockets):
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind(str(sockets / "socket"))
    with publishing(f"ipc://{sockets}/socket") as publisher, Subscriber(endpoint=f"ipc://{sockets}/socket") as heard:
        assert wait_until(lambda: reaches(publisher, heard))["talker"] == "ann"


def test_a_file_at_the_path_is_left_alone(sockets):
    (sockets / "notes").write_text("keep me")
    with pytest.raises(InputError, match="not a socket"), publishing(f"ipc://{sockets}/notes"):
        pass
    assert (sockets / "notes").read_text() == "keep me"


@pytest.mark.parametrize(
    ("endpoint", "cause"),
    [
        ("ipc://{}/" + "x" * 120, "longer than"),
        ("ipc://{}/missing/socket", "no directory"),
        ("ipc://@rtsep-test", "kept private"),
        ("{}/socket", "give ipc://PATH"),
        ("inproc://rtsep", "give ipc://PATH"),
        ("tcp://127.0.0.1", "port from 1"),
        ("tcp://127.0.0.1:70000", "port from 1"),
    ],
)
def test_an_unusable_endpoint_is_named(sockets, endpoint, cause):
    with pytest.raises(InputError, match=cause), publishing(endpoint.format(sockets)):
        pass
    assert not list(sockets.iterdir())


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        endpoint = f"tcp://127.0.0.1:{listener.getsockname()[1]}"
        with pytest.raises(InputError, match="already in use"), publishing(endpoint):
            pass


@pytest.mark.parametrize(("address", "warned"), [("127.0.0.1", False), ("0.0.0.0", True)])
def test_a_bind_past_loopback_comes_with_a_warning(address, warned, caplog):
    with publishing(f"tcp://{address}:{free_port()}"):
        assert ("can hear this microphone" in caplog.text) == warned


@pytest.mark.parametrize("transport", ["ipc", "tcp"])
def test_a_stalled_subscriber_holds_seconds_of_audio_sees_its_gap_and_delays_nobody(sockets, transport):
    endpoint = f"ipc://{sockets}/socket" if transport == "ipc" else f"tcp://127.0.0.1:{free_port()}"
    with publishing(endpoint) as publisher, zmq.Context() as context, context.socket(zmq.SUB) as stalled:
        stalled.rcvhwm, stalled.rcvbuf = 1, 8192
        stalled.subscribe("")
        stalled.connect(endpoint)
        wait_until(publisher.has_newcomer)
        with Subscriber("audio/", endpoint=endpoint) as prompt:
            wait_until(lambda: reaches(publisher, prompt))
            for number in range(1, 3000):
                publisher.send(*hop(number))
                while prompt.receive(PATIENCE_SECONDS)["start"] < 240 * number:
                    pass
            assert prompt.lost == 0
        held = []
        while not held or held[-1] < 3000:
            if stalled.poll(50):
                held.append(wire.decode(stalled.recv_multipart())["seq"])
            else:
                publisher.send(*hop(3000))
    assert len(held) < 1000
    assert max(np.diff(held)) > 2000
