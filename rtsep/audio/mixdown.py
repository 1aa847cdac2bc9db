"""A container's sound as one signal on the picture's clock: its chosen tracks, added up."""

from collections.abc import Iterator

import av
import numpy as np
from av.audio.stream import AudioStream
from av.container import InputContainer

from rtsep.arrays import Floats
from rtsep.audio import decoding
from rtsep.audio.conversion import EACH, Channel
from rtsep.audio.losses import Losses
from rtsep.audio.track import Track
from rtsep.audio.track_choice import chosen_tracks, described
from rtsep.audio.track_clock import TrackClock
from rtsep.errors import InputError
from rtsep.signal.framing import RATE

# Tracks are interleaved far more closely. One that is this far behind has ended or paused, and is not waited for.
_MAX_LAG_SECONDS = 30
# In a stream that may be spliced, FFmpeg too takes a longer jump for a new clock.
_SPLICE_SECONDS = 10
_MAX_UNSTATED_GAP_SECONDS = 3600
_CUT_SECONDS = 0.5


class Mixdown:
    """`losses` is complete when `blocks` has ended."""

    def __init__(self, container: InputContainer, channel: Channel, *, prompt: bool = False, rate: int = RATE) -> None:
        """`channel` counts through the chosen tracks. Blocks are a second long, or if `prompt` as they come."""
        chosen = chosen_tracks(container)
        left_out = [stream for stream in container.streams.audio if stream not in chosen]
        self.losses = Losses(tracks_left_out=list(map(described, left_out)))
        if isinstance(channel, int) and len(chosen) > 1:
            chosen, channel = _holding(chosen, channel)
        self._container, self._streams, self._prompt = container, chosen, prompt
        self._keeps_apart, self._rate = channel == EACH, rate
        self._is_spliced = container.format.name in decoding.SPLICED
        self._stated_seconds = (container.duration or 0) / av.time_base
        has_company = len(container.streams) > 1 and container.start_time is not None
        origin = (container.start_time or 0) / av.time_base if has_company else None
        self._tracks = {
            stream.index: Track(stream, channel, TrackClock(origin), self.losses, 0 if prompt else 1, rate)
            for stream in chosen
        }
        self._picture_seconds, self._picture_stamp = 0.0, origin
        self._given_samples = 0

    def blocks(self) -> Iterator[Floats]:
        tracks = self._tracks.values()
        pictures = self._container.streams.video[:1] if self._is_spliced else ()
        for packet in decoding.packets(self._container, [*self._streams, *pictures]):
            if packet is None:
                for track in tracks:
                    track.note_loss()
            elif packet.stream_index in self._tracks:
                self._tracks[packet.stream_index].decode(packet, self._latest_seconds())
                yield from self._mixed(self._ready_in_all(), whole_blocks=not self._prompt)
            else:
                self._follow_picture(packet)
        for track in tracks:
            track.decode(None, self._latest_seconds())
        is_damaged = any(track.ends_in_damage for track in tracks)
        if not any(track.has_sound for track in tracks):
            raise InputError("damaged or cut short" if is_damaged else "it holds no audio")
        yield from self._mixed(max(track.ready_samples for track in tracks), whole_blocks=False)
        seconds = self._given_samples / self._rate
        if is_damaged or seconds < decoding.promised_seconds(self._container, self._streams) - _CUT_SECONDS:
            self.losses.cut_at_seconds = seconds

    def _latest_seconds(self) -> float:
        """How far the recording can have come, going by more than one timestamp."""
        reached = max(self._picture_seconds, *(track.clock.position_seconds for track in self._tracks.values()))
        if self._is_spliced or self._stated_seconds:
            return max(reached, 0 if self._is_spliced else self._stated_seconds) + _SPLICE_SECONDS
        return reached + _MAX_UNSTATED_GAP_SECONDS

    def _follow_picture(self, packet: av.Packet) -> None:
        if packet.dts is not None:
            stamp = float(packet.dts * packet.time_base)
            if self._picture_stamp is not None and 0 < stamp - self._picture_stamp < _SPLICE_SECONDS:
                self._picture_seconds += stamp - self._picture_stamp
            self._picture_stamp = stamp

    def _ready_in_all(self) -> int:
        least = max(track.ready_samples for track in self._tracks.values()) - _MAX_LAG_SECONDS * self._rate
        for track in self._tracks.values():
            if track.ready_samples < least:
                track.add_silence((least - track.ready_samples) / self._rate)
        return min(track.ready_samples for track in self._tracks.values())

    def _mixed(self, length: int, *, whole_blocks: bool) -> Iterator[Floats]:
        """Added and not averaged, since each track holds its own people."""
        for start in range(0, length - length % self._rate if whole_blocks else length, self._rate):
            parts = [track.take(min(self._rate, length - start)) for track in self._tracks.values()]
            block = np.hstack(parts) if self._keeps_apart else np.sum(parts, axis=0)
            self._given_samples += len(block)
            yield block


def _holding(streams: list[AudioStream], channel: int) -> tuple[list[AudioStream], int]:
    """The track that has this channel of them all, and its number there."""
    before = 0
    for stream in streams:
        if 0 < channel - before <= stream.codec_context.channels:
            return [stream], channel - before
        before += stream.codec_context.channels
    raise InputError(f"there is no channel {channel}: channels count from 1, and the last is {before}")
