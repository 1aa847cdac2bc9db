"""meeting1.jsonl is a record of format 1, of the demo's synthetic voices. Never make it again."""

from pathlib import Path

from rtsep_clients import formats
from rtsep_clients.meetings import record
from rtsep_clients.meetings.archive import Archive


def test_it_is_listed_and_opens_with_its_words_names_and_colours():
    (summary,) = Archive(Path(__file__).parent).summaries()
    assert summary == {"name": "meeting1", "began_ms": 1798534229978, "people": ["linda", "john", "cori"]}
    meeting, ended = record.read(Path(__file__).with_name("meeting1.jsonl"))
    assert (len(meeting.finals), ended) == (16, True)
    assert [person["number"] for person in meeting.shown_people()] == [1, 2, 3]
    minutes = formats.render("md", meeting.named_finals())
    assert "**cori** (00:00:25): To put outside the station" in minutes
    assert "guest" not in minutes
