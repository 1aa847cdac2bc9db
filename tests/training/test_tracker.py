"""The tracker's acted scenes, its figures and its trainer, on synthetic speech."""

import gzip
import shutil
from argparse import Namespace

import numpy as np
import pytest
import soundfile

from rtsep.signal.framing import RATE
from rtsep.speakers.networks import WEIGHTS_PATH, Networks, shipped_networks
from tests.synthetic import speech
from training.data import acoustics
from training.data.surroundings import Surroundings
from training.data.timings import TimedSpan, excerpt, read_timings
from training.data.vocal import Vocalist, read_vocalists
from training.tracker.__main__ import main, ship, train
from training.tracker.acted import Acting
from training.tracker.examples import CANDIDATES, Example, example, pieces
from training.tracker.kinds import KINDS, Share
from training.tracker.scenes import Scenes
from training.tracker.scores import percentages

# A sentence with a reply inside it, a laugh by itself, a reply by itself, and another sentence.
MEETING = [
    TimedSpan(0, 0.3, 4.6, False),
    TimedSpan(1, 2.0, 2.6, False),
    TimedSpan(2, 5.2, 6.2, True),
    TimedSpan(2, 7.0, 7.5, False),
    TimedSpan(1, 8.5, 12.0, False),
]


@pytest.fixture(scope="module")
def acting():
    rng = np.random.default_rng(0)
    around = Surroundings([acoustics.simulated_room(rng)], [rng.standard_normal(4 * RATE, np.float32)])
    laugh = speech("high", 2, 9)
    scenes = Scenes([speech(name, 20, 0) for name in ("low", "mid", "high")], [], around)
    return Acting(scenes, [MEETING], [Vocalist(laugh, [laugh])])


@pytest.fixture(scope="module")
def acted(acting):
    """In a room and out of one. Under these seeds all three introduce themselves."""
    made = []
    for in_a_room, seed in ((True, 0), (False, 0)):
        scene = acting.draw(12.1, in_a_room, rng := np.random.default_rng(seed))
        made.append((scene, pieces(scene, 6, rng)))
    return made


def test_timings_are_read_and_an_excerpt_numbers_people_by_how_much_they_say(tmp_path):
    lines = "one\tA\t1\t2\tspeech\none\tB\t0.5\t4\tspeech\none\tA\t3\t9\tlaugh\ntwo\tC\t0\t1\tspeech\n"
    (path := tmp_path / "turns.tsv.gz").write_bytes(gzip.compress(lines.encode()))
    one, two = read_timings(path)
    assert two == [(0, 0, 1, False)]
    assert excerpt(one, 10, np.random.default_rng(0)) == [(0, 0.5, 4, False), (1, 1, 2, False), (1, 3, 9, True)]


def test_a_vocalist_laughs_with_their_first_two_sounds(tmp_path):
    sounds = [np.pad(np.full(tenths * RATE // 10, 0.1), RATE // 5) for tenths in (5, 7, 9)]
    soundfile.write(tmp_path / "one.wav", np.concatenate(sounds), RATE)
    [vocalist] = read_vocalists(tmp_path)
    assert len(vocalist.sounds) == 3
    assert len(vocalist.laughter) / RATE == pytest.approx(1.45, abs=0.01)  # each with 1/8 s of the silence around it


def test_people_act_when_the_meetings_did(acted):
    for scene, _ in acted:
        for person, part in enumerate(scene.parts[:, round(scene.lead_seconds * RATE) :]):
            own = np.zeros(len(part), bool)
            for _, start, end, _ in (span for span in MEETING if span.person == person and not span.laugh):
                assert part[round(start * RATE) : round(end * RATE)].std() > 0.3
                own[round(start * RATE) : round((end + 0.3) * RATE)] = True  # with the room's echo
            assert np.abs(part[~own]).max() < 1e-6


def test_known_people_are_given_their_short_replies_and_nobody_a_laugh(acted):
    for _, (first, second) in acted:
        assert first.possible[0].sum() >= 4
        speaking, bursts = np.vstack([first.speaking, second.speaking]), np.r_[first.bursts, second.bursts]
        laugh = slice(round(5.5 / 0.03), round(6.2 / 0.03))
        assert bursts[laugh].mean() > 0.5
        assert (speaking[laugh] == -1).all()
        spans = (0.7, 1.9), (9, 12), (7.1, 7.5)
        who = [speaking[round(start / 0.03) : round(end / 0.03), 0].max() for start, end in spans]
        assert len(set(who)) == 3
        assert min(who) > 0
        assert sorted(who[:2], reverse=True) in speaking[round(2 / 0.03) : round(2.7 / 0.03)].tolist()


def test_the_figures_count_the_steps_that_they_name():
    true, bursts = np.full((100, 2), -1), np.arange(100) < 10
    true[20:60, 0], true[50:60], true[80:, 0] = 1, (2, 1), 0
    guessed = true.copy()
    guessed[:2, 0], guessed[20:24, 0], guessed[50:55] = 1, 0, (1, -1)
    made = Example(None, np.ones((100, CANDIDATES), bool), true, bursts, None, None)
    assert percentages(guessed[:, None], [made]) == pytest.approx(
        {"right": 89, "onset": 55, "false new": 10, "new": 100, "overlap": 50, "false overlap": 0, "burst": 20}
    )


def test_a_talk_becomes_an_example(acting):
    made = example(acting.scenes.draw_call(12, rng := np.random.default_rng(1)), rng)
    assert np.isfinite(made.features).all()
    assert 0.3 < np.mean(made.speaking[:, 0] >= 0) < 1
    assert set(made.naming[:, -1]) == {0, 1}


def changed_networks(path):
    with np.load(WEIGHTS_PATH) as old, np.load(path) as new:
        return {name.partition(".")[0] for name in old if not np.array_equal(old[name], new[name])}


def test_going_further_replaces_the_activity_network_and_no_other(acted, tmp_path):
    examples, shipped = dict.fromkeys(KINDS, acted[0][1]), shutil.copy(WEIGHTS_PATH, tmp_path / "shipped.npz")
    train(Namespace(work=tmp_path, shipped=shipped, steps=3, further=True, calibrate=False), examples, examples)
    assert changed_networks(shipped) == {"activity"}
    with np.load(WEIGHTS_PATH) as old, np.load(shipped) as new:
        assert np.abs(new["activity.last.weight"] - old["activity.last.weight"]).max() < 0.02
    assert [each.shape for each in Networks(shipped).layers] == [each.shape for each in shipped_networks().layers]


def test_only_a_network_that_scores_better_is_replaced(acted, tmp_path):
    """Merging's rows are labelled falsely throughout, and naming's only in training."""
    rng, shipped = np.random.default_rng(0), shutil.copy(WEIGHTS_PATH, tmp_path / "shipped.npz")
    naming, merging = rng.normal(size=(200, 6)), rng.normal(size=(200, 4))
    same = shipped_networks().naming(naming), -shipped_networks().merging(merging)

    def examples(sign):
        rows = np.c_[naming, sign * same[0] > sign * np.median(same[0])], np.c_[merging, same[1] > np.median(same[1])]
        made = acted[0][1][0]._replace(naming=np.float32(rows[0]), merging=np.float32(rows[1]))
        return {kind: [made] for kind in KINDS}

    train(Namespace(work=tmp_path, shipped=shipped, steps=1, further=False, calibrate=True), examples(-1), examples(1))
    assert changed_networks(shipped) == {"merging"}


@pytest.mark.parametrize(("naming", "changed"), [(-1.5, {"activity", "naming", "voiceprint_checksum"}), (-3, set())])
def test_networks_for_another_voiceprint_network_stay_or_go_together(tmp_path, naming, changed):
    with np.load(WEIGHTS_PATH) as saved:
        stale = {name: each + 1 if name.startswith(("act", "nam", "voi")) else each for name, each in saved.items()}
        np.savez(shipped := tmp_path / "shipped.npz", **stale)
        ship(dict(saved), shipped, {"activity": -1, "naming": naming}, {"activity": -2, "naming": -1})
    with np.load(shipped) as new:
        assert {name.partition(".")[0] for name in new if not np.array_equal(new[name], stale[name])} == changed


def test_the_command_makes_its_scenes_and_takes_steps(data, tmp_path, monkeypatch, capsys):
    one = Share(1, 1, 1)
    few = {name: KINDS[name]._replace(further=one, in_development=1) for name in ("at-once", "rooms")}
    monkeypatch.setattr("training.tracker.kinds.KINDS", few)
    monkeypatch.setattr("training.tracker.kinds._ACTED_SECONDS", 6.1)
    monkeypatch.setattr("training.tracker.kinds._PIECE_SECONDS", 6)
    shipped = shutil.copy(WEIGHTS_PATH, tmp_path / "shipped.npz")
    main([data, f"--work={tmp_path}", f"--shipped={shipped}", "--further", "--rounds=1", "--steps=2", "--jobs=1"])
    assert changed_networks(tmp_path / "weights.npz") == {"activity"}
    assert "activity scores" in capsys.readouterr().out
