"""Builds a transcriber from the user's settings. Each kind of model is imported only by those who use it."""

from concurrent.futures import Executor

from rtsep.text.live import live_transcriber
from rtsep.text.models import converted, is_whisper
from rtsep.text.recogniser import Recogniser
from rtsep.text.recording import recording_transcriber
from rtsep.text.settings import TextSettings
from rtsep.text.transcriber import Transcriber


def prepare(settings: TextSettings) -> None:
    """Fills the cache, with a progress bar for the download, and refuses settings that the model cannot obey."""
    build_recogniser(settings)


def build_transcriber(settings: TextSettings, finisher: Executor | None = None) -> Transcriber:
    return live_transcriber(build_recogniser(settings), settings, finisher)


def build_recording_transcriber(settings: TextSettings) -> Transcriber:
    return recording_transcriber(build_recogniser(settings), settings)


def build_recogniser(settings: TextSettings) -> Recogniser:
    """Warm when it returns."""
    if is_whisper(converted(settings.model_name)):
        from rtsep.text.whisper.loading import build_whisper

        return build_whisper(settings)
    from rtsep.text.ctc.loading import build_ctc

    return build_ctc(settings)
