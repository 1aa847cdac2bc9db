"""wire1.msgpack holds frames that a released daemon sent, about synthetic speech. Never make it again."""

from pathlib import Path

import msgpack

from rtsep_clients import formats, wire

EXCHANGE = msgpack.unpackb(Path(__file__).with_name("wire1.msgpack").read_bytes())


def test_todays_clients_read_it_and_write_it_the_same():
    messages = [wire.decode(frames) for frames in EXCHANGE]
    assert [wire.encode(message) for message in messages] == EXCHANGE
    assert {wire.family(message) for message in messages} == {"audio", "text", "speakers", "status"}
    assert "morning" in formats.render("txt", messages)


def test_every_field_in_it_is_still_part_of_the_wire():
    for message in map(wire.decode, EXCHANGE):
        assert message.keys() - {"topic"} <= {*wire.COMMON_FIELDS, *wire.FIELDS[wire.family(message)]}
