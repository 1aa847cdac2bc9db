"""Final transcripts as plain text, SubRip, WebVTT and RTTM."""

import html
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

from rtsep_clients.wire import RATE, Message, family

# Two lines of the 42 characters that subtitle guides allow.
CUE_CHARACTERS = 84


@dataclass(frozen=True)
class Cue:
    talker: str
    text: str
    start_sample: int
    end_sample: int


def printable(text: str) -> str:
    """`text` on one line, with nothing in it that a terminal would obey."""
    return "".join(" " if unicodedata.category(letter) in ("Cc", "Zl", "Zp") else letter for letter in text)


def _whole(final: Message) -> list[Cue]:
    return [Cue(printable(final["talker"]), printable(final["text"]), final["start"], final["end"])]


def _screenfuls(final: Message) -> list[Cue]:
    """A long utterance is cut between words, so that no subtitle covers the picture."""
    if len(final["text"]) <= CUE_CHARACTERS or not final["words"]:
        return _whole(final)
    groups: list[list[Message]] = []
    for word in final["words"]:
        if groups and len(_spoken([*groups[-1], word])) <= CUE_CHARACTERS:
            groups[-1].append(word)
        else:
            groups.append([word])
    return [Cue(printable(final["talker"]), _spoken(words), words[0]["start"], words[-1]["end"]) for words in groups]


def _spoken(words: list[Message]) -> str:
    return printable(" ".join(word["word"] for word in words))


def _clock(sample: int, decimal_mark: str) -> str:
    seconds, milliseconds = divmod(sample * 1000 // RATE, 1000)
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{decimal_mark}{milliseconds:03}"


def _span(cue: Cue, decimal_mark: str) -> str:
    return f"{_clock(cue.start_sample, decimal_mark)} --> {_clock(cue.end_sample, decimal_mark)}"


def _text(number: int, cue: Cue) -> str:
    return f"{cue.talker}: {cue.text}\n"


def _srt(number: int, cue: Cue) -> str:
    # SubRip has no escapes, and players take <...> and {...} for markup.
    line = f"{cue.talker}: {cue.text}".translate(str.maketrans("<>{}", "‹›()"))
    return f"{number}\n{_span(cue, ',')}\n{line}\n\n"


def _vtt(number: int, cue: Cue) -> str:
    talker, text = (html.escape(part, quote=False) for part in (cue.talker, cue.text))
    return f"{_span(cue, '.')}\n<v {talker}>{text}\n\n"


def _rttm(number: int, cue: Cue) -> str:
    talker = re.sub(r"\s", "_", cue.talker)  # RTTM's columns are split at spaces
    onset, duration = cue.start_sample / RATE, (cue.end_sample - cue.start_sample) / RATE
    return f"SPEAKER rtsep 1 {onset:.3f} {duration:.3f} <NA> <NA> {talker} <NA> <NA>\n"


@dataclass(frozen=True)
class Format:
    header: str
    cues: Callable[[Message], list[Cue]]
    entry: Callable[[int, Cue], str]


# Each format's name is also its usual file extension.
FORMATS: Mapping[str, Format] = {
    "txt": Format("", _whole, _text),
    "srt": Format("", _screenfuls, _srt),
    "vtt": Format("WEBVTT\n\n", _screenfuls, _vtt),
    "rttm": Format("", _whole, _rttm),
}


def is_spoken_final(message: Message) -> bool:
    """An empty final only withdraws its partials."""
    return family(message) == "text" and message["final"] and bool(message["text"])


def stream(name: str, messages: Iterable[Message]) -> Iterator[str]:
    """The pieces of a transcript, each as soon as its final arrives. Other messages are passed over."""
    chosen = FORMATS[name]
    return _pieces(chosen, _cues(chosen, messages))


def render(name: str, messages: Iterable[Message]) -> str:
    """A whole transcript, in order of starting time."""
    chosen = FORMATS[name]
    return "".join(_pieces(chosen, sorted(_cues(chosen, messages), key=lambda cue: cue.start_sample)))


def _cues(chosen: Format, messages: Iterable[Message]) -> Iterator[Cue]:
    return (cue for message in messages if is_spoken_final(message) for cue in chosen.cues(message))


def _pieces(chosen: Format, cues: Iterable[Cue]) -> Iterator[str]:
    yield chosen.header
    for number, cue in enumerate(cues, 1):
        yield chosen.entry(number, cue)
