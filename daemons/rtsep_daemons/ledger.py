"""Keeps the transcripts whole across the deaths of the process that makes them."""

from dataclasses import replace

from rtsep.events import Transcript


class Ledger:
    """Utterance numbers never repeat, and every partial is followed by a final."""

    def __init__(self) -> None:
        self._first_number = 0
        self._next_number = 0
        self._open: dict[tuple[str, int], Transcript] = {}

    def enter(self, transcript: Transcript) -> Transcript:
        transcript = replace(transcript, utterance=self._first_number + transcript.utterance)
        self._next_number = max(self._next_number, transcript.utterance + 1)
        key = transcript.talker, transcript.utterance
        self._open[key] = transcript
        return self._open.pop(key) if transcript.final else transcript

    def settle(self) -> list[Transcript]:
        """The process is gone: its last partials stand as finals, and its successor counts from 0 again."""
        finals = [replace(partial, final=True, stable_words=len(partial.words)) for partial in self._open.values()]
        self._open.clear()
        self._first_number = self._next_number
        return finals
