"""A meeting in the form that the page's scripts take. It may change with any release, since they come together."""

from typing import Any

from rtsep_clients import formats
from rtsep_clients.meetings.meeting import Meeting, key_of
from rtsep_clients.wire import Message

View = dict[str, Any]


def turn(meeting: Meeting, text: Message, name: str) -> View:
    """A final or a partial. A partial's `settled` is the beginning of `text` that will not change."""
    offset_samples = meeting.timeline.offset_samples(text)
    view = {
        "topic": "turn/",
        "id": key_of(text),
        "name": name,
        "start": text["start"] + offset_samples,
        "end": text["end"] + offset_samples,
        "text": text["text"],
        "language": text.get("language", ""),
        "final": text["final"],
    }
    if not text["final"]:
        view["settled"] = "".join(formats.spaced_words(text)[: text.get("stable", 0)])
    return view


def people(meeting: Meeting) -> View:
    return {"topic": "people/", "people": meeting.shown_people()}


def whole(meeting: Meeting | None) -> View:
    if not meeting:
        return {"topic": "meeting/", "began_ms": None, "people": [], "turns": []}
    turns = [turn(meeting, final, meeting.names[key]) for key, final in meeting.finals.items()]
    return {"topic": "meeting/", "began_ms": meeting.began_ms, "people": meeting.shown_people(), "turns": turns}
