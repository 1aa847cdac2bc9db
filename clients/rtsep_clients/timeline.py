"""One clock for messages from successive runs of the daemon, each of which counts samples from zero."""

from collections.abc import Container

from rtsep_clients.wire import FIELDS, RATE, WORD_FIELDS, Message, family


class Timeline:
    """Counts samples from the beginning of the first run that it sees."""

    def __init__(self, first_started_ms: int | None = None) -> None:
        self._first_started_ms = first_started_ms

    def offset_samples(self, message: Message) -> int:
        """How much later its run began."""
        started_ms = message.get("started_ms", 0)
        if self._first_started_ms is None:
            self._first_started_ms = started_ms
        return max(0, started_ms - self._first_started_ms) * RATE // 1000

    def place(self, message: Message) -> Message:
        """`message`, with its times moved on by `offset_samples`."""
        if not (offset_samples := self.offset_samples(message)):
            return message
        known = FIELDS.get(family(message), {})
        placed = _moved(message, known, offset_samples)
        if "words" in known:
            placed["words"] = [_moved(word, WORD_FIELDS, offset_samples) for word in message["words"]]
        return placed


def _moved(fields: Message, known: Container[str], offset_samples: int) -> Message:
    return fields | {name: fields[name] + offset_samples for name in ("start", "end") if name in known}
