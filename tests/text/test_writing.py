import pytest

from rtsep.errors import InputError
from rtsep.events import Word
from rtsep.text.hot_words import read_hot_words
from rtsep.text.spelling import Writer, plain_words
from tests.text.spelled import ALPHABET

HOT_WORDS = "# people\nJosé\nNew York\niPhone\nR2-D2 = artoo detoo\n"
PHRASES = {("jose",): "José", ("new", "york"): "New York", ("iphone",): "iPhone", ("artoo", "detoo"): "R2-D2"}


def read(text, directory):
    path = directory / "hot.txt"
    path.write_bytes(text.encode())
    return read_hot_words(path, ALPHABET.letters)


def written(text, *, opening=True, english=True):
    words = [Word(word, 10 * n, 10 * n + 5, 1 / (n + 1)) for n, word in enumerate(text.split())]
    return Writer(PHRASES, english=english).write(words, opening=opening)


def test_plain_words_keep_inner_apostrophes_and_the_marks_of_any_script():
    assert plain_words("‘Don’t,' she said—CAFE\u0301 हिन्दी!") == ["don't", "she", "said", "café", "हिन्दी"]


@pytest.mark.parametrize("variant", [HOT_WORDS, "\ufeff" + HOT_WORDS, HOT_WORDS.replace("\n", " \r\n\r\n")])
def test_hot_words_are_spelled_in_the_models_letters(variant, tmp_path):
    assert read(variant, tmp_path) == PHRASES


@pytest.mark.parametrize(
    ("line", "cause"), [("B52", "cannot spell '2'"), ("= x", "expected"), ("a\x1b[0m", "expected")]
)
def test_an_unusable_hot_word_is_named_with_its_line(line, cause, tmp_path):
    with pytest.raises(InputError, match=f"hot.txt:2: .*{cause}"):
        read(f"fine\n{line}\n", tmp_path)


@pytest.mark.parametrize(
    ("plain", "options", "readable"),
    [
        ("now i'm new in new york", {}, "Now I'm new in New York"),
        ("iphone for jose", {}, "iPhone for José"),
        ("and so i went", {"opening": False}, "and so I went"),
        ("vedo i gatti", {"english": False}, "Vedo i gatti"),
    ],
)
def test_words_are_cased_for_reading(plain, options, readable):
    assert " ".join(word.word for word in written(plain, **options)) == readable


def test_words_written_as_one_span_their_times():
    assert written("artoo detoo") == (Word("R2-D2", 0, 15, 0.5),)


@pytest.mark.parametrize(
    "variant",
    [
        "José, New York,iPhone,\nR2-D2 = artoo detoo",
        'José; "New York"\tiPhone\nR2-D2\t=\tartoo detoo',
        "José  # a colleague, from Lima\nNew York #city\niPhone\nR2-D2 = artoo detoo # a = b",
    ],
)
def test_hot_words_may_share_a_line_or_have_a_comment(variant, tmp_path):
    assert read(variant, tmp_path) == PHRASES


def test_a_written_form_keeps_its_own_comma_or_hash(tmp_path):
    phrases = read("Acme, Inc. = acme ink\nC# = see sharp, 1,000 = grand", tmp_path)
    assert list(phrases.values()) == ["Acme, Inc.", "C#", "1,000"]


@pytest.mark.parametrize("line", ["Ann, Bob, Siobhan = shivon", "Siobhan = shivon, Bob"])
def test_a_sound_in_a_list_of_plain_words_is_refused(line, tmp_path):
    with pytest.raises(InputError, match=r"hot\.txt:1: .*a line of its own"):
        read(line, tmp_path)


def test_hot_words_keep_the_punctuation_of_a_model_that_writes_it(tmp_path):
    (tmp_path / "hot.txt").write_text(HOT_WORDS + "B52\nAcme Inc.", encoding="utf-8")
    words = [Word(word, 0, 1, 1) for word in 'NASA, "jose," r2-d2 and b52 left Acme inc.'.split()]  # noqa: SIM905
    written = Writer(read_hot_words(tmp_path / "hot.txt"), english=False).write(words, opening=True)
    assert " ".join(word.word for word in written) == 'NASA, "José," R2-D2 and B52 left Acme Inc.'
