"""The messages between the daemon and its subscribers; docs/wire.md is their specification."""

import base64
import json
import math
from collections.abc import Mapping, Sequence
from types import UnionType
from typing import Any, get_args, get_origin

import msgpack

from rtsep_clients import systems

VERSION = 1
RATE = 16000
SAMPLE_BYTES = 2
MAX_MESSAGE_BYTES = 1 << 20
PAUSED, FINISHING, STOPPED = "paused", "finishing", "stopped"
# Sent only while someone subscribes to it by name.
MICROPHONE = "microphone/"
FULL_BAND, MENDED = "fullband", "mended"

COMMON_FIELDS = {"v": int, "seq": int, "started_ms": int}
WORD_FIELDS = {"word": str, "start": int, "end": int, "confidence": float}
PART_FIELDS = {"talker": str, "text": str, "start": int, "end": int, "words": [WORD_FIELDS]}
RENAMING_FIELDS = {"old": str, "new": str, "end": int}
# A file has no such times.
_TIME_FIELDS = {"captured_ns": int | None, "published_ns": int | None}
FIELDS: Mapping[str, Mapping[str, Any]] = {
    "audio": {"talker": str, "start": int, "rate": int, "pcm": bytes, "captured_ns": int},
    FULL_BAND: {"talker": str, "position": int, "rate": int, "pcm": bytes},
    MENDED: {"talker": str, "start": int, "rate": int, "pcm": bytes},
    "microphone": {"start": int, "rate": int, "pcm": bytes},
    "text": {
        "talker": str,
        "utterance": int,
        "final": bool,
        "text": str,
        "language": str,
        "stable": int,
        "remote": bool,
        "start": int,
        "end": int,
        "words": [WORD_FIELDS],
        **_TIME_FIELDS,
    },
    "turns": {"talker": str, "turn": int, "finished": bool, "start": int, "end": int, **_TIME_FIELDS},
    "revisions": {"talker": str, "utterance": int, "revision": int, "as_of": int, "parts": [PART_FIELDS]},
    "gaps": {"start": int, "end": int, "cause": str},
    "speakers": {
        "start": int,
        "posterior": dict[str, float],
        "active": [str],
        "gain_db": dict[str, float],
        "remote": [str],
    },
    "status": {
        "state": str,
        "talkers": [str],
        "latency_ms": float,
        "dropped": dict[str, int],
        "waiting_samples": int,
        "hint": str,
        "transcribing": bool,
        "named": [str],
        "playback": bool,
        "full_band_rate": int,
    },
    "names": {"renamings": [RENAMING_FIELDS]},
}
# The daemon always sends these, but subscribers do without them, so that a simpler publisher can stand in for it.
OPTIONAL_FIELDS = frozenset(
    {"started_ms", "language", "stable", "confidence", "dropped", "waiting_samples", "hint", "transcribing", "named"}
    | {"remote", "playback", "full_band_rate"}
)

# A message's map with its `topic` added: what subscribers get, and one line of an events file.
Message = dict[str, Any]


class WireError(ValueError):
    """A message or an endpoint cannot be used. The text is one line that names the cause."""


def topic(family: str, talker: str | None = None) -> str:
    """`text/ann/` for one talker; `text/` is the prefix of every talker's topic."""
    return f"{family}/" if talker is None else f"{family}/{talker}/"


def family(message: Message) -> str:
    return message["topic"].partition("/")[0]


def default_endpoint() -> str:
    """One that only this user can reach."""
    return systems.private_endpoint(systems.private_directory())


class Stamper:
    """Turns fields into messages, counting `seq` for each topic. `started_ms` is 0 where the source is not live."""

    def __init__(self, started_ms: int = 0) -> None:
        self._started_ms = started_ms
        self._sent: dict[str, int] = {}
        self._packer = msgpack.Packer()  # making one takes longer than packing does

    def stamp(self, topic: str, fields: Mapping[str, Any]) -> Message:
        return {"topic": topic, **self._body(topic, fields)}

    def frames(self, topic: str, fields: Mapping[str, Any]) -> list[bytes]:
        """As `encode` of a `stamp`."""
        return [topic.encode(), self._packer.pack(self._body(topic, fields))]

    def _body(self, topic: str, fields: Mapping[str, Any]) -> dict[str, Any]:
        seq = self._sent[topic] = self._sent.get(topic, -1) + 1
        return {"v": VERSION, "seq": seq, "started_ms": self._started_ms, **fields}


def encode(message: Message) -> list[bytes]:
    """The two frames to send."""
    fields = dict(message)
    return [fields.pop("topic").encode(), msgpack.packb(fields)]


def decode(frames: Sequence[bytes]) -> Message:
    """The inverse of `encode`. Known fields are checked; unknown fields and topics pass through."""
    try:
        topic_frame, body = frames
        message = {**msgpack.unpackb(body), "topic": topic_frame.decode()}
    except (ValueError, TypeError) as error:
        raise WireError("a message is not a topic followed by a msgpack map") from error
    return checked(message)


def checked(message: Message) -> Message:
    """`message`, if its known fields are sound."""
    if message.get("v") != VERSION:
        raise WireError(f"a message is not of wire version {VERSION}")
    if faults := _faults(message, {**COMMON_FIELDS, **FIELDS.get(family(message), {})}):
        raise WireError(f"a message on {message['topic']!r} has no valid {faults[0]!r}")
    if "pcm" in FIELDS.get(family(message), ()) and len(message["pcm"]) % SAMPLE_BYTES:
        raise WireError(f"a message on {message['topic']!r} ends in half a sample")
    return message


def to_json(message: Message) -> str:
    """One line of ASCII, with bytes in base64."""
    return json.dumps(message, skipkeys=True, default=_json_value)


def _json_value(value: object) -> str:
    return base64.b64encode(value).decode() if isinstance(value, bytes) else str(value)


def _faults(fields: Mapping[str, Any], shapes: Mapping[str, Any]) -> list[str]:
    expected = (name for name in shapes if name in fields or name not in OPTIONAL_FIELDS)
    return [name for name in expected if not fits(fields.get(name), shapes[name])]


def fits(value: Any, shape: Any) -> bool:
    if isinstance(shape, list):
        return isinstance(value, list) and all(fits(item, shape[0]) for item in value)
    if isinstance(shape, dict):
        return isinstance(value, dict) and not _faults(value, shape)
    if get_origin(shape) is dict:
        key, item = get_args(shape)
        return isinstance(value, dict) and all(fits(k, key) and fits(v, item) for k, v in value.items())
    if isinstance(shape, UnionType):
        return type(value) in get_args(shape)
    if shape is float:  # some languages write a whole float as an integer
        return type(value) in (float, int) and math.isfinite(value)
    return type(value) is shape
