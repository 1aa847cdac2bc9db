"""Runs `rtsep separate` over one recording, or over many with a process for each core."""

from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

from threadpoolctl import threadpool_limits

from rtsep.app.building import build_engine
from rtsep.app.options import text_settings
from rtsep.app.recordings.output import abandoned_drafts_removed
from rtsep.app.recordings.separation_job import Job
from rtsep.app.recordings.workers import Workers
from rtsep.audio.audiofile import find_audio, read_blocks
from rtsep.errors import InputError
from rtsep.kernels.cores import usable_cores
from rtsep_clients.systems import memory_bytes

_TRANSCRIBING_PROCESS_BYTES = 10**9


def separate_one(options: Namespace, mixture: Path, out: Path, *, progress: bool = True) -> list[Path]:
    """The files written."""
    text = text_settings(options)
    job = Job(mixture, options.channel, out, text=text is not None, plot=options.plot, progress=progress)
    if options.two_pass and mixture.is_fifo():
        raise InputError(f"{mixture}: --two-pass reads the recording again, so it needs a file and not a pipe")
    with threadpool_limits(1):
        read = (lambda: read_blocks(mixture, options.channel)) if options.two_pass else None
        engine = build_engine(options, two_pass=read)
    transcriber = None
    if text and not options.grammar:  # under a grammar the engine transcribes by itself
        from rtsep.text.loading import build_recording_transcriber

        transcriber = build_recording_transcriber(text)
    with threadpool_limits(1):
        return job.run(engine, transcriber, engine.talkers if options.talkers else ())


def separate_many(options: Namespace) -> Iterator[Path]:
    """Each recording gets a folder of its own name. One that fails does not stop the rest."""
    folders = _folders(find_audio(options.mixtures), options.out)
    build_engine(options)  # what is wrong with the flags is said once, and the kernels are compiled once
    if (text := text_settings(options)) and not options.grammar:
        from rtsep.text.loading import prepare

        prepare(text)
    failures = []
    with abandoned_drafts_removed(folders), Workers(options.jobs or _affordable_jobs()) as pool:
        runs = [pool.submit(separate_one, options, mixture, out, progress=False) for out, mixture in folders.items()]
        for mixture, run in zip(folders.values(), runs, strict=True):
            try:
                yield from run.result()
            except (InputError, OSError, BrokenProcessPool) as error:
                failures.append(str(error) if str(mixture) in str(error) else f"{mixture}: {error}")
    if failures:
        raise InputError(f"{len(failures)} of {len(folders)} recordings failed: {'; '.join(failures)}")


def _folders(mixtures: list[Path], out: Path) -> dict[Path, Path]:
    folders: dict[Path, Path] = {}
    for mixture in mixtures:
        if (first := folders.setdefault(out / mixture.stem, mixture)) != mixture:
            raise InputError(f"{first} and {mixture} would both go to {out / mixture.stem}; rename one")
    return folders


def _affordable_jobs() -> int:
    return max(1, min(usable_cores(), memory_bytes() // (2 * _TRANSCRIBING_PROCESS_BYTES)))
