"""Every option of the engine, the transcripts and the daemon, declared once.

The flags, the settings file's keys, shell completion, `Settings` and `TextSettings` are all read from this table.
"""

import re
from argparse import Action, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from rtsep.engine.settings import DYNAMICS, LIKELIHOODS, Settings
from rtsep.errors import InputError
from rtsep.text.settings import TextSettings
from rtsep.voices.store import default_directory
from rtsep_clients.command import Once, Repeated

if TYPE_CHECKING:
    from rtsep.audio.conversion import Channel

MICROPHONE, PUBLISHING, VOICES, SEPARATION, TEXT = "microphone", "publishing", "voices", "separation", "transcripts"
SOURCES = "several sources"
_AnySettings = TypeVar("_AnySettings", Settings, TextSettings)


@dataclass(frozen=True)
class Option:
    """The flag `--key`, and `key` in the settings file.

    One that sets a `field` of `Settings` or `TextSettings` has that field's default.
    """

    group: str
    key: str
    kind: type  # bool, int, float, str, Path, list for names, or tuple for a range
    metavar: str
    purpose: str
    field: str = ""
    choices: tuple[str, ...] | None = None
    fallback: Callable[[], object] = lambda: None

    @property
    def attribute(self) -> str:
        return self.key.replace("-", "_")

    @property
    def default(self) -> object:
        return getattr(TextSettings if self.group == TEXT else Settings, self.field) if self.field else self.fallback()


# fmt: off
OPTIONS = (
    Option(MICROPHONE, "device", str, "D", "a number or part of a name from `rtsep devices`"),
    Option(MICROPHONE, "channel", int, "N", "use this channel alone, counted from 1"),

    Option(SOURCES, "per-channel", bool, "", "each channel is a microphone of its own; --device may be repeated too"),
    Option(SOURCES, "system-audio", bool, "", "also hear what this machine plays, and remove its echo"),
    Option(SOURCES, "loopback", str, "D", "with --system-audio: the input that repeats what is played"),

    Option(PUBLISHING, "bind", str, "ENDPOINT", "ipc://PATH or tcp://ADDRESS:PORT, in place of your private socket"),
    Option(PUBLISHING, "full-band", bool, "", "also publish the streams at the microphone's own rate, for rtsep-play"),
    Option(PUBLISHING, "key", Path, "FILE", "encrypt with this .key_secret file, from `rtsep keygen`"),
    Option(PUBLISHING, "allow", Path, "DIR", "with --key: admit only subscribers whose .key files are here"),

    Option(VOICES, "voices", Path, "DIR", "where voices are kept", fallback=default_directory),

    Option(SEPARATION, "talkers", list, "A,B", "name only these; 'others' is anyone else", fallback=tuple),
    Option(SEPARATION, "guests", bool, "", "give each person who is not enrolled a stream: guest-1, ...", "guests"),
    Option(SEPARATION, "speakers", tuple, "N|N-M", "how many people there are", "speakers"),
    Option(SEPARATION, "speaker-model", str, "ID_OR_FILE", "an ONNX speaker model, or builtin", "speaker_model"),
    Option(SEPARATION, "lag", int, "N", "decision lag in 15 ms hops", "lag_hops"),
    Option(SEPARATION, "low-latency", bool, "", "25 ms in all, for calls; overrides --lag", "low_latency"),
    Option(SEPARATION, "grammar", Path, "FILE", "separate and transcribe under this JSGF grammar", "grammar"),
    Option(SEPARATION, "dynamics", str, "", "what ties frames together (acoustic, or grammar)", "dynamics", DYNAMICS),
    Option(SEPARATION, "likelihood", str, "", "how two voices add", "likelihood", LIKELIHOODS),
    Option(SEPARATION, "plain", bool, "", "the paper's model alone: one band and no networks", "plain"),
    Option(SEPARATION, "adapt", bool, "", "adapt voices even to a telephone or under a grammar", "adapt"),

    Option(TEXT, "no-text", bool, "", "separate only; needs no speech model"),
    Option(TEXT, "finish", bool, "", "at a stop, transcribe all that is waiting; a second stop abandons it"),
    Option(TEXT, "model", str, "ID_OR_DIR", "tiny, base (default), small, turbo, a hub id or a directory", "model"),
    Option(TEXT, "best", bool, "", "slow, and far better in overlap: turbo (1.6 GB), with whole contexts", "best"),
    Option(TEXT, "second-hearing", bool, "", "with spare CPU, part overlaps and hear the finals again"),
    Option(TEXT, "language", str, "CODE", "such as de; auto finds each talker's, not the room's", "language"),
    Option(TEXT, "endpoint-ms", int, "MS", "the pause that ends an utterance", "endpoint_ms"),
    Option(TEXT, "max-utterance", float, "SECONDS", "cut an utterance of this length", "max_utterance_seconds"),
    Option(TEXT, "partial-ms", int, "MS", "time between partials; 0 gives finals only, much faster", "partial_ms"),
    Option(TEXT, "lm", Path, "FILE.arpa", "a language model, such as `rtsep lm` makes", "language_model"),
    Option(TEXT, "lm-weight", float, "WEIGHT", "how much the language model counts; 0 uses none", "lm_weight"),
    Option(TEXT, "word-bonus", float, "NATS", "added for each word; more gives more and shorter words", "word_bonus"),
    Option(TEXT, "hot-words", Path, "FILE", "names and terms to favour, written as they should appear", "hot_words"),
)
# fmt: on
DAEMON_ONLY = ("finish",)
_ONE_MICROPHONE_ONLY = (*DAEMON_ONLY, "second-hearing")
# Those of a page's command that hold for a file that is dropped on it.
FOR_DROPPED_FILES = ("speaker-model", "model", "best", "language", "lm", "lm-weight", "word-bonus", "hot-words")


def add_options(parser: ArgumentParser, *groups: str, left_out: tuple[str, ...] = _ONE_MICROPHONE_ONLY) -> None:
    for group in groups:
        add = parser.add_argument_group(group).add_argument
        for option in OPTIONS:
            if option.group == group and option.key not in left_out:
                add(f"--{option.key}", **_declaration(option, Repeated if SOURCES in groups else Once))


def add_forwarded_options(parser: ArgumentParser, left_out: tuple[str, ...], title: str = "the daemon") -> None:
    """For a command that starts the daemon. Each is None unless it is given, so that the settings file still holds."""
    add = parser.add_argument_group(title).add_argument
    for option in (option for option in OPTIONS if option.key not in left_out + DAEMON_ONLY):
        declared = _declaration(option, Repeated)
        purpose = declared["help"].replace("%(default)s", str(option.default).replace("%", "%%"))
        declared.update(default=None, help=purpose)
        add(f"--{option.key}", **declared)


def forwarded_flags(given: Namespace) -> list[str]:
    values = {option.key: getattr(given, option.attribute, None) for option in OPTIONS}
    texts = {key: _written(value) if isinstance(value, tuple) else value for key, value in values.items()}
    each = ((key, one) for key, text in texts.items() for one in (text if isinstance(text, list) else [text]))
    return [f"--{key}" if text is True else f"--{key}={text}" for key, text in each if text is not None]


def chosen_channel(given: Namespace) -> "Channel":
    if given.per_channel and given.channel is not None:
        raise InputError("give --channel or --per-channel, not both")
    return "each" if given.per_channel else given.channel


def engine_settings(given: Namespace) -> Settings:
    return _filled(Settings, SEPARATION, given)


def text_settings(given: Namespace) -> TextSettings | None:
    """None under `--no-text`."""
    return None if given.no_text else _filled(TextSettings, TEXT, given)


def _filled(kind: type[_AnySettings], group: str, given: Namespace) -> _AnySettings:
    attributes = {option.field: option.attribute for option in OPTIONS if option.group == group}
    return kind(**{field.name: getattr(given, attributes[field.name]) for field in fields(kind)})


def _declaration(option: Option, for_devices: type[Action]) -> dict[str, Any]:
    if option.kind is bool:
        return {"action": "store_true", "help": option.purpose}
    return {
        "action": for_devices if option.key == "device" else "store",
        "type": _names if option.kind is list else _range if option.kind is tuple else option.kind,
        "default": option.default,
        "choices": option.choices,
        "metavar": option.metavar or None,
        "help": option.purpose + ("" if option.default in (None, ()) else " (default: %(default)s)"),
    }


def _written(value: tuple[object, ...]) -> str:
    """Names, or a range."""
    return ("-" if value and isinstance(value[0], int) else ",").join(map(str, value))


def _range(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"\s*(\d{1,9})\s*(?:[-–]\s*(\d{1,9})\s*)?", text)):
        raise ArgumentTypeError(f"give a number or a range such as 2-4, not {text!r}")
    return int(match[1]), int(match[2] or match[1])


def _names(text: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in text.split(",") if name.strip())
