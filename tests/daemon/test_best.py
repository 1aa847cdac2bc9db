"""`--best` from end to end, with the smallest model in place of the large one."""

import asyncio
import os
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

from rtsep import TextSettings, save_voice
from rtsep.app.meeting.saved.meeting import sound_beside
from rtsep.app.meeting.sound.memory import Memory
from rtsep.signal.framing import RATE
from rtsep.text.best import for_first_finals
from rtsep.text.settings import BEST_MODEL, DEFAULT_MODEL, QUICK_MODEL
from rtsep_clients import formats
from rtsep_clients.meetings.archive import Archive
from rtsep_clients.meetings.keeper import Keeper
from rtsep_clients.web.live import Live
from tests.cli.calling import call, wav
from tests.daemon.running import recognisers
from tests.listening import gain_db
from tests.server.running import Server
from tests.server.scenes import APOLOGY, GREETING, MOST, exchange, share_found
from tests.spoken import MAN, WOMAN, enrolled, spoken

FLAGS = "--best", "--model", "tiny", "--guests", "--partial-ms", 0


@pytest.mark.parametrize(
    ("model", "models"),
    [(None, [BEST_MODEL, DEFAULT_MODEL]), ("turbo", [BEST_MODEL, DEFAULT_MODEL]), ("tiny", [QUICK_MODEL] * 2)],
)
def test_the_large_model_never_makes_the_first_finals(model, models):
    settings = TextSettings(best=True, model=model)
    assert [settings.model_name, for_first_finals(settings).model_name] == models


def check_revised(messages):
    first = {each["utterance"]: each["text"] for each in messages if each["topic"].startswith("text/")}
    revisions = [each for each in messages if each["topic"].startswith("revisions/")]
    assert any(" ".join(part["text"] for part in each["parts"]) != first[each["utterance"]] for each in revisions)
    assert min(share_found(line, formats.render("txt", messages, "")) for line in (GREETING, APOLOGY)) > MOST


def test_a_recording_is_told_how_long_it_will_take(tmp_path):
    outcome = call("separate", wav(tmp_path / "a.wav", exchange()), "--out", tmp_path, "--voices", tmp_path, *FLAGS)
    assert outcome.status == 0 and "--best takes about 1 min for this recording" in outcome.err
    assert share_found(GREETING, (tmp_path / "transcript.txt").read_text()) > MOST


def test_a_daemon_revises_its_finals_at_the_lowest_priority_before_it_stops(start, tmp_path):
    daemon = start("--input", wav(tmp_path / "a.wav", exchange()), "--finish", "--voices", tmp_path, *FLAGS)
    daemon.until_state("running")
    threads = [psutil.Process(pid).threads() for pid in recognisers(daemon.process.pid)]
    niceness = sorted(min(os.getpriority(os.PRIO_PROCESS, each.id) for each in own) for own in threads)
    assert len(niceness) == 2 and niceness[1] == 19
    assert daemon.finish()["waiting_samples"] == 0
    check_revised(daemon.messages)


def test_a_second_hearing_also_mends_overlaps_and_the_page_replays_them_from_memory_or_from_disk(start, tmp_path):
    parts = {name: spoken(name)[: 6 * RATE] / 2 for name in (WOMAN, MAN)}
    for name in parts:
        save_voice(enrolled(name), tmp_path)
    flags = "--second-hearing", "--finish", "--model", "tiny", "--voices", tmp_path, "--talkers", ",".join(parts)
    daemon = start("--input", wav(tmp_path / "a.wav", mixture := sum(parts.values())), *flags)
    daemon.finish()
    kept, saved = Live(Keeper(), SimpleNamespace(new_memory=Memory)), Live(Keeper(Archive(tmp_path), sound=True))
    for message in daemon.messages:
        kept.take(message), saved.take(message)
    with closing(saved.keeper):
        for sound in (kept.memory, sound_beside(saved.keeper.path, saved.keeper.meeting)):
            for name, part in parts.items():
                replayed, mended = sound.streams([name], 0, len(part)), daemon.on(f"mended/{name}/")[0]
                samples = np.frombuffer(mended["pcm"], "<i2") / 32768
                assert len(samples) > RATE and np.array_equal(replayed[mended["start"] :][: len(samples)], samples)
                assert gain_db(replayed, part, mixture) > gain_db(daemon.stream(name), part, mixture)


def test_a_room_revises_its_finals_before_it_closes():
    async def play(server):
        async with server.room(topics="text/,revisions/") as room:
            await room.say(exchange())
            return await room.finish()

    with closing(Server("--recognisers", 1, *FLAGS)) as server:
        check_revised(asyncio.run(play(server)).messages)
