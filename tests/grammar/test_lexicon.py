import pytest

from rtsep.errors import InputError
from rtsep.grammar.lexicon import read_grammar


@pytest.fixture
def grammar(tmp_path):
    path = tmp_path / "g.jsgf"
    path.write_text("public <s> = the z\n| Zorblat;")
    return path


def test_an_unknown_word_is_named_with_the_file_to_put_it_in(grammar):
    with pytest.raises(InputError, match=r"g\.jsgf:2: 'zorblat' is not in the dictionary.*g\.dict"):
        read_grammar(grammar)


@pytest.mark.parametrize(
    "entries",
    [
        "zorblat Z AO R\nz Z EH D\nz Z IY\n",
        "\ufeff;;; mine\r\n\r\nZORBLAT\tz ao1 r\r\nZ  Z EH1 D # British\r\nZ(2) Z IY",
    ],
)
def test_own_pronunciations_add_words_and_replace_the_dictionary(grammar, entries):
    grammar.with_suffix(".dict").write_bytes(entries.encode())
    assert read_grammar(grammar).lexicon == {
        "the": ("the DH AH", "the DH IY"),
        "z": ("z Z EH D", "z Z IY"),
        "zorblat": ("zorblat Z AO R",),
    }


@pytest.mark.parametrize(
    ("entries", "complaint"),
    [("\nzorblat\n", "2: expected one word"), ("z Z\nzorblat Z OR", "2: 'OR' is not one of the phones")],
)
def test_a_malformed_pronunciation_is_refused_with_its_line(grammar, entries, complaint):
    grammar.with_suffix(".dict").write_text(entries)
    with pytest.raises(InputError, match=rf"g\.dict:{complaint}"):
        read_grammar(grammar)
