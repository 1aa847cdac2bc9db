from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from bench import scenes
from bench.suites import cases


def dbfs(samples):
    return 20 * np.log10(samples.std())


def test_pairs_take_each_kind_in_turn_and_use_everyone_equally(readers):
    eight = [replace(readers[0], name=f"{sex}{n}", sex=sex) for sex in "MF" for n in range(4)]
    pairs = scenes.pairings(eight, 12)
    assert [first.sex + second.sex for first, second in pairs] == ["MF", "MM", "FF"] * 4
    assert len({frozenset((first.name, second.name)) for first, second in pairs}) == 12
    assert set(Counter(reader.name for pair in pairs for reader in pair).values()) == {3}


def test_overlapped_talkers_are_equally_loud_in_different_unheard_sentences(readers):
    twins = readers[0], replace(readers[0], name="twin")
    scene = scenes.overlapped(*twins, np.random.default_rng(0), seconds=6)
    assert [dbfs(part) for part in scene.parts.values()] == pytest.approx([scenes.SPEECH_DBFS] * 2, abs=0.01)
    assert sorted(" ".join(scene.texts.values()).split()[1::2]) == ["1-6", "1-7", "1-8", "1-9"]
    assert np.array_equal(scene.mixture, scenes.overlapped(*twins, np.random.default_rng(0), seconds=6).mixture)


def test_about_a_fifth_of_a_conversation_is_overlapped(readers):
    scene = scenes.conversation(*readers[:2], np.random.default_rng(0), seconds=12)
    talking = np.sum([part != 0 for part in scene.parts.values()], axis=0)
    assert 0.15 < np.sum(talking == 2) / np.sum(talking > 0) < 0.25


def test_a_room_changes_each_part_and_adds_noise_20_db_down(readers):
    dry = scenes.overlapped(*readers[:2], np.random.default_rng(0), seconds=3)
    wet = scenes.in_room(dry, np.random.default_rng(0))
    assert dbfs(wet.mixture - sum(wet.parts.values())) == pytest.approx(dbfs(wet.parts["1"]) - 20, abs=0.1)
    assert abs(np.corrcoef(dry.parts["1"], wet.parts["1"])[0, 1]) < 0.9


def test_the_levels_suite_is_quieter_louder_and_apart(readers):
    levels = [[dbfs(part) for part in case.scene.parts.values()] for case in cases("levels", readers, 3)]
    assert np.allclose(np.array(levels) - scenes.SPEECH_DBFS, [[-20, -20], [6, 6], [4.5, -4.5]], atol=0.01)
