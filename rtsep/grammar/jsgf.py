"""Reads a JSGF grammar into a graph whose arcs are words."""

import heapq
import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken

from rtsep.errors import InputError
from rtsep.files.textfile import read_text

MAX_FILE_BYTES = 1_000_000
MAX_WORDS = 5_000  # counted with every rule written out wherever it is used
MAX_JUNCTIONS = 50_000
MAX_WORD_PAIRS = 250_000
MAX_DEPTH = 150
START, END = 0, 1

_SYNTAX = r"""
start: HEADER? ("grammar"i WORD ";")? (import_ | rule)*
import_: "import"i RULE ";"
rule: [PUBLIC] RULE "=" choice ";"
choice: branch ("|" branch)*
branch: [WEIGHT] item+
?item: WORD | QUOTED | RULE | "(" choice ")" | optional | any_number | one_or_more
optional: "[" choice "]"
any_number: item "*"
one_or_more: item "+"

HEADER.2: /#JSGF[^;\n]*;/i
PUBLIC: "public"i
RULE: /<[^<>\s]+>/
WEIGHT: /\/[^\/*\n][^\/\n]*\//
QUOTED: /"[^"\n]*"/
WORD: /[^\s;=|*+<>()\[\]{}\/"]+/
%ignore /\s+/
%ignore /\/\/[^\n]*/
%ignore /\/\*.*?\*\//s
%ignore /\{(\\.|[^\\}])*\}/s
"""


@dataclass(frozen=True)
class WordArc:
    word: str
    line: int
    target: int


@dataclass(frozen=True)
class WordGraph:
    """Sentences lead from the junction START along `arcs`, each of which ends at its `target` junction.

    `following[junction]` maps the index of each arc that may come next to its log probability, and
    `ending[junction]` is the log probability of stopping there, where a sentence may.
    """

    arcs: tuple[WordArc, ...]
    following: dict[int, dict[int, float]]
    ending: dict[int, float]


def split_words(text: str) -> list[str]:
    """The spelling under which words are looked up: lower case, with no punctuation round them."""
    plain = unicodedata.normalize("NFC", text).lower().replace("’", "'")
    return re.findall(r"\w+(?:['.-]\w+)*", plain)


def sentence_graph(words: Sequence[str], line: int) -> WordGraph:
    """The graph of one sentence."""
    junctions = [START, *range(END + 1, END + 1 + len(words))]
    arcs = tuple(WordArc(word, line, target) for word, target in zip(words, junctions[1:], strict=True))
    following = {junction: {index: 0.0} for index, junction in enumerate(junctions[:-1])}
    return WordGraph(arcs, following | {junctions[-1]: {}}, {junctions[-1]: 0.0})


def read_jsgf(path: Path) -> WordGraph:
    """The sentences of all the file's public rules. Tags are ignored."""
    try:
        tree = _parser().parse(read_text(path, MAX_FILE_BYTES))
    except UnexpectedCharacters as error:
        raise InputError(f"{path}:{error.line}: unexpected or unclosed {error.char!r}") from error
    except UnexpectedToken as error:
        found = "end of file" if error.token.type == "$END" else repr(str(error.token))
        closers = (("RPAR", ")"), ("RSQB", "]"), ("SEMICOLON", ";"), ("EQUAL", "="))
        hint = next((f"; is {sign!r} missing?" for name, sign in closers if name in error.accepts), "")
        raise InputError(f"{path}:{error.line}: unexpected {found}{hint}") from error
    return _Compiler(path, tree).graph()


@cache
def _parser() -> Lark:
    return Lark(_SYNTAX, parser="lalr", propagate_positions=True)


class _Compiler:
    """Thompson's construction: each piece of a rule is laid between two junctions."""

    def __init__(self, path: Path, tree: Tree[Token]) -> None:
        self._path = path
        self._rules: dict[str, Tree[Token]] = {}
        self._public: list[Token] = []
        full_name = next((str(name).lower() for name in tree.children if _is(name, "WORD")), "")
        self._own_names = (full_name, full_name.rpartition(".")[2]) if full_name else ()
        self._arcs: list[WordArc] = []
        self._arcs_from: defaultdict[int, list[int]] = defaultdict(list)
        self._jumps: defaultdict[int, list[tuple[int, float]]] = defaultdict(list)
        self._junctions = END + 1
        self._open_rules: dict[str, tuple[int, int]] = {}
        for statement in tree.children:
            if isinstance(statement, Tree):
                self._declare(statement)
        for body in self._rules.values():
            for name in (piece for part in body.iter_subtrees() for piece in part.children if _is(piece, "RULE")):
                if self._key(name) not in self._rules and self._key(name) not in ("null", "void"):
                    raise self._error(name, f"{name} is not defined")

    def graph(self) -> WordGraph:
        if not self._public:
            raise InputError(f"{self._path}:1: no public rule; write `public <name> = ...;`")
        for name in self._public:
            self._lay(name, self._jump(START, -math.log(len(self._public))), END, 0)
        following: dict[int, dict[int, float]] = {}
        ending = {}
        arriving = Counter(arc.target for arc in self._arcs)
        pending, pairs = [START], 0
        while pending:
            junction = pending.pop()
            if junction in following:
                continue
            reached = self._reach(junction)
            following[junction] = {arc: score for near, score in reached.items() for arc in self._arcs_from[near]}
            pending += {self._arcs[arc].target for arc in following[junction]}
            if END in reached and junction != START:
                ending[junction] = reached[END]
            pairs += max(arriving[junction] * len(following[junction]), len(reached))
            if pairs > MAX_WORD_PAIRS:
                raise self._error(self._public[0], f"more than {MAX_WORD_PAIRS} ways for one word to follow another")
        if not ending:
            raise self._error(self._public[0], "the grammar has no sentence that can be spoken")
        return WordGraph(tuple(self._arcs), following, ending)

    def _declare(self, statement: Any) -> None:
        if statement.data == "import_":
            raise self._error(statement.children[0], "imports are not supported; copy the rules into this file")
        public, name, body = statement.children
        if self._key(name) in self._rules:
            raise self._error(name, f"{name} is defined twice")
        self._rules[self._key(name)] = body
        if public:
            self._public.append(name)

    def _lay(self, piece: Any, source: int, target: int, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise self._error(piece, "rules and brackets are nested too deeply")
        if len(self._arcs) > MAX_WORDS or self._junctions > MAX_JUNCTIONS:
            raise self._error(piece, f"with its rules written out, the grammar passes the limit of {MAX_WORDS} words")
        if _is(piece, "RULE"):
            self._lay_rule(piece, source, target, depth + 1)
        elif isinstance(piece, Token):
            self._lay_words(piece, source, target)
        elif piece.data == "choice":
            for items, probability in self._branches(piece):
                junction = self._jump(source, math.log(probability))
                for index, item in enumerate(items, 1):
                    after = target if index == len(items) else self._junction()
                    self._lay(item, junction, after, depth + 1)
                    junction = after
        elif piece.data == "optional":
            self._jumps[source].append((target, 0.0))
            self._lay(piece.children[0], source, target, depth + 1)
        else:
            entry, again = self._jump(source), self._junction()
            self._lay(piece.children[0], entry, again, depth + 1)
            self._jumps[again] += [(entry, 0.0), (target, 0.0)]
            if piece.data == "any_number":
                self._jumps[source].append((target, 0.0))

    def _lay_rule(self, name: Token, source: int, target: int, depth: int) -> None:
        key = self._key(name)
        if key in self._open_rules:
            entry, rule_target = self._open_rules[key]
            if target != rule_target:
                raise self._error(name, f"{name} may refer to itself only as its last item")
            self._jumps[source].append((entry, 0.0))
        elif key in self._rules:
            entry = self._jump(source)
            self._open_rules[key] = entry, target
            self._lay(self._rules[key], entry, target, depth)
            del self._open_rules[key]
        elif key == "null":
            self._jumps[source].append((target, 0.0))

    def _lay_words(self, token: Token, source: int, target: int) -> None:
        words = split_words(token)
        if not words:
            self._jumps[source].append((target, 0.0))
        for index, word in enumerate(words, 1):
            after = target if index == len(words) else self._junction()
            self._arcs_from[source].append(len(self._arcs))
            self._arcs.append(WordArc(word, token.line or 1, after))
            source = after

    def _branches(self, choice: Any) -> list[tuple[list[Any], float]]:
        """The items and probability of each alternative that can be spoken."""
        written = [branch.children[0] for branch in choice.children]
        if any(written) and not all(written):
            raise self._error(choice, "give a weight to every alternative or to none")
        weights = [self._weight(token) if token else 1.0 for token in written]
        total = sum(weights)
        return [(branch.children[1:], w / total) for branch, w in zip(choice.children, weights, strict=True) if w]

    def _weight(self, token: Token) -> float:
        try:
            weight = float(token.strip("/ \t").removesuffix("f"))
        except ValueError:
            weight = math.nan
        if not (weight == 0 or 1e-30 <= weight <= 1e30):
            raise self._error(token, f"the weight {token} is not 0 or a number from 1e-30 to 1e30")
        return weight

    def _reach(self, junction: int) -> dict[int, float]:
        """The best log probability of each junction that can be reached without a word."""
        best: dict[int, float] = {}
        queue = [(0.0, junction)]
        while queue:
            cost, near = heapq.heappop(queue)
            if near not in best:
                best[near] = -cost
                for after, score in self._jumps[near]:
                    heapq.heappush(queue, (cost - score, after))
        return best

    def _junction(self) -> int:
        self._junctions += 1
        return self._junctions - 1

    def _jump(self, source: int, log_probability: float = 0.0) -> int:
        junction = self._junction()
        self._jumps[source].append((junction, log_probability))
        return junction

    def _key(self, name: Any) -> str:
        """In `grammar com.acme.home;`, <door> is also <home.door> and <com.acme.home.door>."""
        key = name[1:-1].lower()
        return next((key.removeprefix(f"{own}.") for own in self._own_names if key.startswith(f"{own}.")), key)

    def _error(self, piece: Any, cause: str) -> InputError:
        line = piece.line if isinstance(piece, Token) else piece.meta.line
        return InputError(f"{self._path}:{line}: {cause}")


def _is(piece: object, kind: str) -> bool:
    return isinstance(piece, Token) and piece.type == kind
