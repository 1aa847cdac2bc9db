"""One clock for messages from successive runs of the daemon, each of which counts samples from zero."""

from collections.abc import Container

from rtsep_clients.wire import FIELDS, RATE, WORD_FIELDS, Message, family


class Timeline:
    """Counts samples from the beginning of the first run that it sees."""

    def __init__(self) -> None:
        self._first_started_ms: int | None = None

    def place(self, message: Message) -> Message:
        """`message`, with its times moved on by however much later its run began."""
        started_ms = message.get("started_ms", 0)
        if self._first_started_ms is None:
            self._first_started_ms = started_ms
        offset_samples = max(0, started_ms - self._first_started_ms) * RATE // 1000
        if not offset_samples:
            return message
        known = FIELDS.get(family(message), {})
        placed = _moved(message, known, offset_samples)
        if "words" in known:
            placed["words"] = [_moved(word, WORD_FIELDS, offset_samples) for word in message["words"]]
        return placed


def _moved(fields: Message, known: Container[str], offset_samples: int) -> Message:
    return fields | {name: fields[name] + offset_samples for name in ("start", "end") if name in known}
