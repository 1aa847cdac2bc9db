"""One clock for messages from successive runs of the daemon, each of which counts samples from zero."""

from rtsep_clients.wire import RATE, Message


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
        placed = _moved(message, offset_samples)
        if "words" in message:
            placed["words"] = [_moved(word, offset_samples) for word in message["words"]]
        return placed


def _moved(fields: Message, offset_samples: int) -> Message:
    return fields | {name: fields[name] + offset_samples for name in ("start", "end") if name in fields}
