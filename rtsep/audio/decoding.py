"""Opens a file with FFmpeg's libraries, which are shown that one file and may open nothing else."""

import io
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import av
from av.container import InputContainer
from av.stream import Stream

from rtsep.audio.track_choice import chosen_tracks
from rtsep.errors import InputError

# No playlists, which name other files and URLs.
_CONTAINERS = (
    "aac,ac3,aiff,alaw,amr,ape,asf,au,avi,caf,dsf,dss,dts,dtshd,dv,eac3,flac,flv,g722,g729,gsm,ilbc,ircam,loas,matroska,"
    "mov,mp3,mpc,mpc8,mpeg,mpegts,mulaw,mxf,nistsphere,nut,ogg,oma,qcp,rm,s16le,shn,sox,tak,truehd,tta,voc,w64,wav,wtv,wv"
)
# A telephone exchange's files have no header, so only the name can say what they hold.
HEADERLESS = {
    **{suffix: ("mulaw", {"sample_rate": "8000"}) for suffix in (".ul", ".ulaw")},
    **{suffix: ("alaw", {"sample_rate": "8000"}) for suffix in (".al", ".alaw")},
    ".sln": ("s16le", {"sample_rate": "8000"}),
    ".sln16": ("s16le", {"sample_rate": "16000"}),
    **{f".{name}": (name, dict[str, str]()) for name in ("gsm", "g722", "g729")},
}
_HEADERS = (b"RIFF", b".snd", b"NIST")
_OPTIONS = {"format_whitelist": _CONTAINERS, "protocol_whitelist": "none"}
# Or a live pipe would be read for seconds before its first sample came out, and then in bursts.
_PROMPT_OPTIONS = {"probesize": "2048", "max_probe_packets": "1", "max_size": "1024"}
# Bare runs of frames. They need not state a length, and have no timestamps.
BARE = ("mp3", "aac")
# Broadcast streams, whose clock may start anew at any point.
SPLICED = ("mpegts", "mpeg")


class _Pipe:
    """A pipe with `head` put back before it. Files are read without Python code, in which a signal could get lost."""

    def __init__(self, file: io.FileIO, head: bytes) -> None:
        self.interruption: KeyboardInterrupt | None = None
        next(reads := self._reads(file, head))
        self.read = reads.send

    def _reads(self, file: io.FileIO, head: bytes) -> Generator[bytes, int, None]:
        """A generator resumes inside its `try`. A method would meet a waiting signal before it got there."""
        try:
            size = yield b""
            if head:
                size = yield head
            while True:
                size = yield file.read(size)
        except KeyboardInterrupt as error:  # PyAV would drop it, and take the pipe to have ended
            self.interruption = error
        while True:
            yield b""


@contextmanager
def opened(file: io.FileIO, head: bytes = b"", *, prompt: bool = False) -> Iterator[InputContainer]:
    """`head` is what has been read of `file` already. FFmpeg's errors inside the block become InputError."""
    pipe, cause = _Pipe(file, head), "not readable as audio"
    kind, stated = _headerless_format(file)
    # Without its name, so that the contents decide the format.
    reader = pipe if head or not file.seekable() else SimpleNamespace(read=file.read, seek=file.seek, tell=file.tell)
    options = _OPTIONS | stated | (_PROMPT_OPTIONS if prompt else {})
    try:
        with av.open(reader, "r", kind, container_options=options) as container:
            if not container.streams.audio:
                raise InputError("it has no sound track")
            cause = "damaged or cut short"
            yield container
    except av.error.PatchWelcomeError as error:
        raise InputError("it cannot be decoded; if it was joined from unlike recordings, give them apart") from error
    except av.FFmpegError as error:
        raise InputError(cause) from error
    finally:
        if pipe.interruption:
            raise pipe.interruption


def _headerless_format(file: io.FileIO) -> tuple[str | None, dict[str, str]]:
    if (known := HEADERLESS.get(Path(str(file.name)).suffix.lower())) and file.seekable():
        has_header = file.read(4) in _HEADERS
        file.seek(0)
        if not has_header:
            return known
    return None, {}


def stated_seconds(container: InputContainer) -> float | None:
    # FFmpeg would guess from the first frame's bit rate, or from two timestamps that may be on different clocks.
    if container.format.name in (*BARE, *SPLICED):
        stream = chosen_tracks(container)[0]
        ticks = sum(packet.duration or 0 for packet in packets(container, [stream]) if packet is not None)
        return float(ticks * (stream.time_base or 0))
    return container.duration / av.time_base if container.duration else None


def promised_seconds(container: InputContainer, streams: Sequence[Stream]) -> float:
    """How much sound the header says that there is. It is 0 where FFmpeg's figure is a guess, or the picture's."""
    match container.format.name.split(",")[0]:
        case "flac" | "mov":
            return max(float((stream.duration or 0) * (stream.time_base or 0)) for stream in streams)
        case "matroska" if len(container.streams) == 1:
            return ((container.duration or 0) - (container.start_time or 0)) / av.time_base
    return 0


def packets(container: InputContainer, streams: Sequence[Stream]) -> Iterator[av.Packet | None]:
    """None stands for a place where the container is damaged. Reading goes on from there for as long as it can."""
    has_advanced = True
    while has_advanced:
        has_advanced = False
        try:
            for packet in container.demux(*streams):
                if packet.size:
                    has_advanced = True
                    yield packet
            return
        except av.error.PatchWelcomeError:  # what follows is whole, and must not be passed off as damage
            raise
        except av.FFmpegError:
            yield None
