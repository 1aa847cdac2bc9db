import numpy as np

from rtsep import Audio, Speakers, Transcript, Word
from rtsep.app.messages import audio_fields, event_fields
from rtsep_clients import wire


def through_the_wire(topic, fields):
    return wire.decode(wire.encode(wire.Stamper().stamp(topic, fields)))


def test_audio_is_16_bit_little_endian_and_clips_without_wrapping():
    audio = Audio("Zoë", np.int64(240), np.array([0.5, 3, -3], np.float32), True)
    message = through_the_wire(*audio_fields(audio, np.int64(7)))
    assert (message["topic"], message["start"], message["captured_ns"]) == ("audio/Zoë/", 240, 7)
    assert message["pcm"] == b"\x00\x40\xff\x7f\x00\x80"


def test_numpy_numbers_become_plain_ones():
    half, one = np.float32(0.5), np.int32(1)
    speakers = through_the_wire(*event_fields(Speakers(one, {"ann": half}, ("ann",), {"ann": -half})))
    assert (speakers["posterior"], speakers["active"], speakers["gain_db"]) == ({"ann": 0.5}, ["ann"], {"ann": -0.5})
    transcript = Transcript("ann", one, np.True_, (Word("hello", one, 2 * one, half),), one, one, 2 * one)
    text = through_the_wire(*event_fields(transcript))
    assert text["words"] == [{"word": "hello", "start": 1, "end": 2, "confidence": 0.5}]
    assert (text["topic"], text["text"], text["final"], text["stable"]) == ("text/ann/", "hello", True, 1)
