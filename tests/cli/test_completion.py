import subprocess

import pytest

from tests.cli.calling import succeed

COMPLETE = """
source completion.bash
COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
read -ra registered < <(complete -p "$1")
"${registered[-2]}" 2>/dev/null
echo "${COMPREPLY[@]}"
"""


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("rtsep sep", "separate"),
        ("rtsep voices ren", "rename"),
        ("rtsep separate inter", "interview.wav"),
        ("rtsep separate --likelihood al", "algonquin"),
        ("rtsepd --bi", "--bind"),
        ("rtsep-tail --js", "--json"),
    ],
)
def test_bash_completes_commands_flags_choices_and_files(tmp_path, typed, offered):
    (tmp_path / "completion.bash").write_text(succeed("completion", "bash"))
    (tmp_path / "interview.wav").touch()
    done = subprocess.run(
        ["bash", "-c", COMPLETE, "bash", *typed.split()], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout.split() == [offered]


def test_the_zsh_script_covers_every_command():
    lines = succeed("completion", "zsh").splitlines()
    covered = {line.split()[1] for line in lines if line.startswith("#compdef")}
    assert covered == {"rtsep", "rtsepd", "rtsep-tail", "rtsep-record", "rtsep-play", "rtsep-web"}
