"""Turns events into the topics and fields of the wire, for the daemon and for `rtsep separate` alike."""

from collections.abc import Callable
from functools import cache
from typing import Any

from rtsep.arrays import Floats
from rtsep.events import Audio, Gap, Revision, Speakers, Transcript, TurnEvent
from rtsep.signal.framing import RATE
from rtsep_clients import wire

FULL_SCALE = 32768

Fields = dict[str, Any]


def audio_fields(audio: Audio, captured_ns: int) -> tuple[str, Fields]:
    return wire.topic("audio", audio.talker), {
        "talker": audio.talker,
        "start": int(audio.start_sample),
        "rate": RATE,
        "pcm": pcm_packer()(audio.samples),
        "captured_ns": int(captured_ns),
    }


def full_band_fields(talker: str, rate: int, position: int, samples: Floats) -> tuple[str, Fields]:
    return wire.topic(wire.FULL_BAND, talker), {
        "talker": talker,
        "position": position,
        "rate": rate,
        "pcm": pcm_packer()(samples),
    }


def mended_fields(talker: str, start_sample: int, samples: Floats) -> tuple[str, Fields]:
    fields = {"talker": talker, "start": int(start_sample), "rate": RATE, "pcm": pcm_packer()(samples)}
    return wire.topic(wire.MENDED, talker), fields


def microphone_fields(start_sample: int, samples: Floats) -> tuple[str, Fields]:
    return wire.MICROPHONE, {"start": int(start_sample), "rate": RATE, "pcm": pcm_packer()(samples)}


@cache
def pcm_packer() -> Callable[[Floats], bytes]:
    from rtsep.signal.pcm import pcm_bytes  # a kernel, which those who send no sound need not load

    return pcm_bytes


def event_fields(event: Speakers | TurnEvent | Transcript | Revision | Gap) -> tuple[str, Fields]:
    """Every number is made a plain one, since neither msgpack nor JSON takes NumPy's."""
    if isinstance(event, Speakers):
        return wire.topic("speakers"), {
            "start": int(event.start_sample),
            "posterior": {name: float(value) for name, value in event.posterior.items()},
            "active": list(event.active),
            "gain_db": {name: float(value) for name, value in event.gain_db.items()},
            "remote": list(event.remote),
        }
    if isinstance(event, TurnEvent):
        return wire.topic("turns", event.talker), {
            "talker": event.talker,
            "turn": event.turn,
            "finished": event.finished,
            "start": int(event.start_sample),
            "end": int(event.end_sample),
        }
    if isinstance(event, Gap):
        return wire.topic("gaps"), {
            "start": int(event.start_sample),
            "end": int(event.end_sample),
            "cause": event.cause,
        }
    if isinstance(event, Revision):
        return wire.topic("revisions"), {
            "talker": event.talker,
            "utterance": int(event.utterance),
            "revision": event.number,
            "as_of": int(event.as_of_sample),
            "parts": [_said(part) for part in event.parts],
        }
    return wire.topic("text", event.talker), {
        **_said(event),
        "utterance": int(event.utterance),
        "final": bool(event.final),
        "language": event.language,
        "stable": int(event.stable_words),
        "remote": event.remote,
    }


def _said(transcript: Transcript) -> Fields:
    return {
        "talker": transcript.talker,
        "text": transcript.text,
        "start": int(transcript.start_sample),
        "end": int(transcript.end_sample),
        "words": [
            {
                "word": word.word,
                "start": int(word.start_sample),
                "end": int(word.end_sample),
                "confidence": float(word.confidence),
            }
            for word in transcript.words
        ],
    }
