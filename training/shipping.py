"""What every trainer shares: its corpora, and the rule for replacing a shipped file."""

import argparse
import shutil
from pathlib import Path


def corpora_parser(description: str | None, work: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("crowd", type=Path, help="a folder for each speaker")
    parser.add_argument("readers", type=Path, help="LibriSpeech test-clean")
    parser.add_argument("rooms", type=Path, help="a folder of impulse responses for each room")
    parser.add_argument("noise", type=Path, help="recordings of noise")
    parser.add_argument("--work", type=Path, default=Path("build", work), help="a second run goes on from here")
    return parser


def ship_if_better(made: Path, shipped: Path, made_score: float, shipped_score: float) -> bool:
    """Both scores are of the same development set, and more is better. Returns whether it did."""
    if better := made_score > shipped_score:
        shutil.copyfile(made, shipped)
    verdict = "replaces" if better else "does not replace"
    print(f"{made} scores {made_score:.3f}, and {verdict} {shipped}, which scored {shipped_score:.3f}")
    return better
