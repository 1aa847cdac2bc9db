import math

import pytest

from rtsep.errors import InputError
from rtsep.grammar.jsgf import MAX_WORDS, START, read_jsgf


@pytest.fixture
def read(tmp_path):
    def read_source(source):
        (tmp_path / "g.jsgf").write_bytes(source.encode())
        return read_jsgf(tmp_path / "g.jsgf")

    return read_source


def sentences(graph, most_words=4, junction=START):
    """Each sentence's probability."""
    found = {"": math.exp(graph.ending[junction])} if junction in graph.ending else {}
    for index, score in graph.following[junction].items() if most_words else ():
        arc = graph.arcs[index]
        for rest, probability in sentences(graph, most_words - 1, arc.target).items():
            found[f"{arc.word} {rest}".strip()] = math.exp(score) * probability
    return found


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("public <s> = go (left | right) [now];", "go left, go right, go left now, go right now"),
        ("public <s> = go far+;", "go far, go far far, go far far far"),
        ("public <s> = very* good;", "good, very good, very very good, very very very good"),
        ("public <s> = a* | b;", "a, a a, a a a, a a a a, b"),
        ("public <s> = ([a]*)+ b c d;", "b c d, a b c d"),
        ("public <s> = <n> <g.n>; <n> = one | two;", "one one, one two, two one, two two"),
        ("public <s> = on; public <t> = off; <u> = unused;", "on, off"),
        ("public <s> = a <NULL> b | c <VOID>;", "a b"),
        ("public <s> = stop | and <s>;", "stop, and stop, and and stop, and and and stop"),
        ("public <s> = a <t>; <t> = b | c <s>;", "a b, a c a b"),
        ('public <s> = "New York" {city \\} name} /* a\nb */ please, // more\n;', "new york please"),
        ("public <s> = public grammar import;", "public grammar import"),
    ],
)
def test_rules_give_exactly_their_sentences(read, rules, expected):
    assert set(sentences(read(f"#JSGF V1.0 UTF-8 en;\ngrammar g;\n{rules}"))) == set(expected.split(", "))


def test_a_rule_may_be_named_simply_by_its_grammar_or_by_its_package(read):
    rules = "grammar com.acme.Home; public <s> = <n> <home.n> <com.acme.Home.n>; <n> = one;"
    assert set(sentences(read(rules))) == {"one one one"}
    with pytest.raises(InputError, match=r"<garden\.n> is not defined"):
        read(rules.replace("<home.", "<garden."))


def test_weights_become_probabilities(read):
    graph = read("public <s> = (/3/ yes | /1.0f/ no | /0/ never) (sir | madam);")
    assert sentences(graph) == pytest.approx({"yes sir": 3 / 8, "yes madam": 3 / 8, "no sir": 1 / 8, "no madam": 1 / 8})


CLEAN = "#JSGF V1.0;\ngrammar g;\npublic <s> = turn <way>;\n<way> = left | right;\n"


@pytest.mark.parametrize(
    "variant",
    ["\ufeff" + CLEAN, CLEAN.replace("\n", "\r\n"), CLEAN.replace("\n", "\n \n\n"), CLEAN.upper(), CLEAN.lower()],
)
def test_the_way_a_file_was_saved_changes_nothing(read, variant):
    assert sentences(read(variant)) == {"turn left": 0.5, "turn right": 0.5}


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        ("public <s> = go\n<t> = stop;", "2: unexpected '='; is ';' missing?"),
        ("\npublic <s> = (go | stop;", "2: unexpected ';'; is ')' missing?"),
        ("public <s> = go |\n| stop;", "2: unexpected '|'"),
        ("public <s> =\ngo", "2: unexpected end of file"),
        ('\n\npublic <s> = "go;', "3: unexpected or unclosed '\"'"),
        ("public <s> =\n go <where>;", "2: <where> is not defined"),
        ("public <s> = go;\n<S> = stop;", "2: <S> is defined twice"),
        ("public <s> = go;\n<t> = <missing>;", "2: <missing> is not defined"),
        ("<s> = go;", "1: no public rule"),
        ("", "1: no public rule"),
        ("public <s> = go |\n<s> on;", "2: <s> may refer to itself only as its last item"),
        ("\npublic <s> = go <s>;", "2: the grammar has no sentence"),
        ("public <s> = /1/ go | stop;", "1: give a weight to every alternative or to none"),
        ("public <s> = /1/ go |\n/-2/ stop;", "2: the weight /-2/ is not"),
        ("public <s> = /nan/ go;", "1: the weight /nan/ is not"),
        ("grammar g;\nimport <other.*>;", "2: imports are not supported"),
        ("public <s> = " + "(" * 2000 + "go" + ")" * 2000 + ";", "1: rules and brackets are nested too deeply"),
        ("public <s> = (" + "|".join(["go"] * 600) + ")+;", "1: more than 250000 ways"),
    ],
    ids=lambda text: text[:30],
)
def test_a_malformed_grammar_is_refused_with_file_line_and_cause(read, source, complaint):
    with pytest.raises(InputError) as refusal:
        read(source)
    assert f"g.jsgf:{complaint}" in str(refusal.value)


@pytest.mark.parametrize("leaf", ["go", "<NULL>"])
def test_rules_that_double_at_every_level_are_refused_before_they_are_written_out(read, leaf):
    rules = "".join(f"<r{n}> = <r{n + 1}> <r{n + 1}>;" for n in range(60))
    with pytest.raises(InputError, match=f"limit of {MAX_WORDS} words"):
        read(f"public <s> = <r0>; {rules} <r60> = {leaf};")
