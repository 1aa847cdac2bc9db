"""One stream's way to the pool, with its own language and prompt."""

from collections.abc import Sequence
from dataclasses import replace

from rtsep.events import Word
from rtsep.text.recogniser import Passage
from rtsep.text.settings import AUTO_LANGUAGE, TextSettings
from rtsep_daemons.server.pool import RecogniserPool
from rtsep_daemons.server.pool_worker import Question
from rtsep_daemons.server.refusal import invalid

# More than a recogniser heeds.
_PROMPT_CHARACTERS = 1000


class PoolBusy(Exception):
    """No partial is made while anything else waits for a recogniser."""


class PooledRecogniser:
    """`prompt` is taken to have been said before each utterance. Raises Refusal for a language that the model lacks."""

    def __init__(self, pool: RecogniserPool, priority: int, language: str = "", prompt: str = "") -> None:
        self.pool, self._priority = pool, priority
        self.writer, self.language, self.languages, self.finals_are_cheap = pool.abilities()
        self._prompt = [Word(word, -1, -1, 1.0) for word in prompt[-_PROMPT_CHARACTERS:].split()]
        code, known = TextSettings(language=language).language_code, self.languages
        if code in known or (code == AUTO_LANGUAGE and len(known) > 1):
            self.language = code
        elif known and code not in ("", AUTO_LANGUAGE):
            raise invalid("language", f"the speech model has no language {code[:20]!r}; it has {' '.join(known)}")

    def partial_words(self, passages: Sequence[Passage]) -> list[list[Word]]:
        if self.pool.has_backlog:
            raise PoolBusy
        return self._words(passages, final=False, hurried=False)

    def final_words(self, passage: Passage, *, hurried: bool) -> list[Word]:
        return self._words([passage], final=True, hurried=hurried)[0]

    def _words(self, passages: Sequence[Passage], *, final: bool, hurried: bool) -> list[list[Word]]:
        prompted = [replace(passage, history=[*self._prompt, *passage.history]) for passage in passages]
        answers = self.pool.ask(Question(prompted, final, hurried), self._priority)
        for passage, answer in zip(passages, answers, strict=True):
            vars(passage.language).update(answer.language_state)
            passage.memo.update(answer.memo)
        return [answer.words for answer in answers]
