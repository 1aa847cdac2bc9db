import json
import random
import stat
from pathlib import Path

import msgpack
import pytest

from rtsep_clients import wire
from tests.clients.harness import audio_fields, text_message


def test_a_message_survives_the_wire():
    message = text_message("zoë", "Good morning")
    topic, body = wire.encode(message)
    assert topic == "text/zoë/".encode()
    assert "topic" not in msgpack.unpackb(body)
    assert wire.decode([topic, body]) == message


def test_seq_counts_within_each_topic():
    stamper = wire.Stamper()
    assert [stamper.stamp(topic, {})["seq"] for topic in ("a/", "b/", "a/", "a/", "b/")] == [0, 0, 1, 2, 1]


def test_unknown_fields_and_topics_pass_through_and_print_as_json():
    for message in (text_message("ann", "hello"), wire.Stamper().stamp("weather/", {})):
        decoded = wire.decode(wire.encode(message | {"novel": b"hi"}))
        assert json.loads(wire.to_json(decoded)) == message | {"novel": "aGk="}


def test_optional_fields_may_be_left_out():
    message = text_message("ann", "hello")
    del message["started_ms"], message["stable"], message["words"][0]["confidence"]
    assert wire.decode(wire.encode(message)) == message


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"v": 2}, "version"),
        ({"seq": True}, "'seq'"),
        ({"talker": None}, "'talker'"),
        ({"stable": "1"}, "'stable'"),
        ({"words": [{"word": "hello"}]}, "'words'"),
        ({"topic": "status/", "state": "running", "talkers": [], "latency_ms": float("nan")}, "'latency_ms'"),
        ({"topic": "speakers/", "posterior": {"ann": "high"}}, "'posterior'"),
        ({"topic": "audio/ann/", **audio_fields("ann", 0, []), "pcm": b"odd"}, "half a sample"),
    ],
)
def test_a_wrong_field_is_named(change, cause):
    with pytest.raises(wire.WireError, match=cause):
        wire.decode(wire.encode(text_message("ann", "hello") | change))


def test_damaged_frames_raise_nothing_but_wire_error():
    topic, body = wire.encode(text_message("ann", "one two three"))
    cases = [
        [],
        [topic],
        [topic, body, body],
        [b"\xff", body],
        [topic, b"\x91" * 5000],
        [topic, b"\xdd\xff\xff\xff\xff"],
    ]
    cases += [[topic, body[:length]] for length in range(len(body))]
    for frames in cases:
        with pytest.raises(wire.WireError):
            wire.decode(frames)
    rng, refused = random.Random(0), 0
    for _ in range(2000):
        damaged = bytearray(body)
        damaged[rng.randrange(len(body))] = rng.randrange(256)
        try:
            wire.to_json(wire.decode([topic, bytes(damaged)]))
        except wire.WireError:
            refused += 1
    assert refused > 1000


def test_the_default_socket_is_in_a_directory_of_the_owner_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
    directory = Path(wire.default_endpoint().removeprefix("ipc://")).parent
    assert directory.parent == tmp_path
    assert stat.S_IMODE(directory.stat().st_mode) == 0o700
    directory.chmod(0o755)
    with pytest.raises(PermissionError, match="nobody else"):
        wire.default_endpoint()


def test_a_link_in_place_of_the_default_directory_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
    (tmp_path / "elsewhere").mkdir(mode=0o700)
    (tmp_path / "rtsep").symlink_to("elsewhere")
    with pytest.raises(PermissionError):
        wire.default_endpoint()
