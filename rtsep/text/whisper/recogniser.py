"""Words from Whisper, with punctuation, capitals and digits: finals from one model, and partials from a quicker one."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from rtsep.arrays import Floats
from rtsep.events import Word, joined
from rtsep.signal.framing import RATE
from rtsep.text.recogniser import Passage
from rtsep.text.speech_detector import SpeechDetector
from rtsep.text.spelling import Phrases, Writer, split_punctuation
from rtsep.text.whisper.inventions import until_suspect_repeats, without_crammed_repeats, without_sign_offs
from rtsep.text.whisper.model import MAX_TOKENS, WINDOW_SAMPLES, WhisperModel
from rtsep.text.whisper.names import perhaps_misheard, with_names, written_names
from rtsep.text.whisper.network import Encoded
from rtsep.text.whisper.verbatim import UNTIDY_ENGLISH, with_skipped
from rtsep.text.whisper.words import timed_words, without_loop

_BEAM_SIZE = 5
# The silence that the encoder gets after a sound, and the least that it gets in all for a final.
_PARTIAL_PADDING_SAMPLES, _FINAL_PADDING_SAMPLES, _FINAL_CONTEXT_SAMPLES = RATE, 2 * RATE, 12 * RATE
# Each step of the decoder is dear, so a partial hears few known words again, and writes only at a brisk pace.
_PARTIAL_KNOWN_SAMPLES, _PARTIAL_TOKEN_SHARE = RATE * 4 // 5, 0.6
_SHORTEST_SAMPLES = RATE // 5
# More than the silence that ends a passage.
_UNHEARD_SAMPLES = RATE * 9 // 10
# Of the words that are then found, on average. The mere tail of the last word comes out as a doubtful new one.
_LEAST_REST_CONFIDENCE = 0.25
# More than anyone says, so that only a loop is stopped. Other languages take more tokens for a word.
_ENGLISH_TOKENS_PER_SECOND, _TOKENS_PER_SECOND, _SPARE_TOKENS = 7, 24, 4
# Whisper's own rule: a text is dropped if the sound seems not to be speech and the text is unlikely too.
_NO_SPEECH_PROB, _UNLIKELY_LOG_PROB = 0.6, -1.0
_HOT_WORD_TOKENS = 150


class _Window(NamedTuple):
    """Sound that begins with words which are known already, so that no new word is cut in two or written twice."""

    samples: Floats
    first_sample: int
    known: list[int]
    earlier: Sequence[Word]
    microphone: Floats | None


class WhisperRecogniser:
    punctuates = True

    def __init__(self, model: WhisperModel, quick: WhisperModel, language: str, phrases: Phrases) -> None:
        self.language, self.languages, self.writer = language, model.languages, Writer(phrases, english=False)
        self._model, self._quick, self._detector = model, quick, SpeechDetector()
        forms = list(dict.fromkeys(phrases.values()))[:_HOT_WORD_TOKENS]
        lengths = itertools.accumulate(len(model.tokens(form)) + 1 for form in forms)
        fitting = [form for form, length in zip(forms, lengths, strict=True) if length <= _HOT_WORD_TOKENS]
        self._hot_words = ", ".join(fitting) + "." if fitting else ""

    def partial_words(self, passages: Sequence[Passage]) -> list[list[Word]]:
        return [self._partial_words(passage) for passage in passages]

    def final_words(self, passage: Passage, *, hurried: bool) -> list[Word]:
        model = self._quickest_for(passage) if hurried else self._model
        window = _window(passage, model, WINDOW_SAMPLES)
        heard = without_crammed_repeats(self._final_words(model, window, passage, hurried))
        heard = without_sign_offs(heard, partial(self._is_speech, window))
        words = until_suspect_repeats(heard)
        # Whisper hears 30 s at most, and sometimes stops before the speech does.
        done_sample = words[-1].end_sample if words else window.first_sample + len(window.samples)
        if is_cut := len(words) < len(heard):
            done_sample = (done_sample + heard[len(words)].start_sample) // 2
        is_number = bool(words) and any(map(str.isdigit, words[-1].word))  # "$79" is timed without its "dollars"
        unheard_samples = (end_sample := passage.first_sample + len(passage.samples)) - done_sample
        is_unfinished = bool(words) and words[-1].word[-1:].isalpha()  # with no stop, it is likelier to have broken off
        least_samples = _UNHEARD_SAMPLES * (2 if is_number else 0.5 if is_unfinished else 1)
        if passage.start_sample < done_sample and (is_cut or unheard_samples > least_samples):
            rest = replace(passage.between(done_sample, end_sample), history=())  # Whisper would repeat a history
            speech = self._detector.find(rest.samples)
            more = self.final_words(rest, hurried=hurried) if speech.is_sure or (is_cut and speech.spans) else []
            words += more if sum(word.confidence - _LEAST_REST_CONFIDENCE for word in more) >= 0 else []
        return words

    def _is_speech(self, window: _Window, start_sample: int, end_sample: int) -> bool:
        samples = window.samples[start_sample - window.first_sample : end_sample - window.first_sample]
        return self._detector.find(samples).is_sure

    def _quickest_for(self, passage: Passage) -> WhisperModel:
        """The finals' model may have a language that the quick one lacks, as the large ones have Cantonese."""
        return self._quick if passage.language.code in ("", *self._quick.languages) else self._model

    def _partial_words(self, passage: Passage) -> list[Word]:
        model = self._quickest_for(passage)
        window = _window(passage, model, _PARTIAL_KNOWN_SAMPLES)
        if len(window.samples) < _SHORTEST_SAMPLES:
            return []
        encoded = model.encode(window.samples, len(window.samples) + _PARTIAL_PADDING_SAMPLES)
        if not passage.language.is_settled:
            passage.language.guess(model.language_probabilities(encoded), len(window.samples) / RATE)
        language = passage.language.code
        limit = max(round(_PARTIAL_TOKEN_SHARE * _token_limit(window, language)), len(window.known) + 2)
        draft, known_count = model.tokens(joined(passage.guess)), len(window.known)
        tokens, alignment = model.follow(encoded, language, window.known, limit, len(window.samples), draft)
        return _unfinished(
            timed_words(without_loop(tokens), known_count, model.text, alignment, window.samples, window.first_sample)
        )

    def _final_words(self, model: WhisperModel, window: _Window, passage: Passage, hurried: bool) -> list[Word]:
        """A text that loops is tried again with the whole 30 s, which is what the model knows best."""
        prompt = model.tokens(self._hot_words) + model.tokens(joined(window.earlier))[-40:]
        short_context = max(len(window.samples) + _FINAL_PADDING_SAMPLES, _FINAL_CONTEXT_SAMPLES)
        encode = partial(model.encode, window.samples, separated=passage.separated, microphone=window.microphone)
        encoded = encode(short_context)
        if not passage.language.is_settled:
            passage.language.observe(model.language_probabilities(encoded), len(window.samples) / RATE)
        language = passage.language.code
        limit = _token_limit(window, language)
        text = model.decode(encoded, language, window.known, limit, prompt, _BEAM_SIZE)
        if (len(text.tokens) >= limit or without_loop(text.tokens) != text.tokens) and not hurried:
            encoded = encode(WINDOW_SAMPLES)
            text = model.decode(encoded, language, window.known, limit, (), _BEAM_SIZE)
        if text.no_speech_prob > _NO_SPEECH_PROB and text.log_prob < _UNLIKELY_LOG_PROB:
            return []
        tokens = without_loop(text.tokens) if len(text.tokens) >= limit else text.tokens
        if model.at_its_best and language == "en":
            tokens = _verbatim(model, encoded, tokens, window.known, prompt, limit)
        words, names = _words(model, encoded, language, tokens, window), written_names(passage.talkers)
        if not hurried and (likely := perhaps_misheard(words, names)):
            prompt = [*prompt, *model.tokens(", ".join(likely) + ".")]
            text = model.decode(encoded, language, window.known, limit, prompt, _BEAM_SIZE)
            words = with_names(words, model.text(text.tokens[len(window.known) :]).split(), names)
        return words


def _verbatim(
    model: WhisperModel, encoded: Encoded, tokens: list[int], known: list[int], prompt: list[int], limit: int
) -> list[int]:
    if len(tokens) <= len(known):
        return tokens
    text = model.decode(encoded, "en", known, limit, model.tokens(UNTIDY_ENGLISH) + prompt, _BEAM_SIZE)
    if len(text.tokens) >= limit:
        return tokens
    tidy, untidy = (model.text(each[len(known) :]).split() for each in (tokens, text.tokens))
    return [*known, *model.tokens(" ".join(with_skipped(tidy, untidy)))][:MAX_TOKENS]


def _window(passage: Passage, model: WhisperModel, known_samples: int) -> _Window:
    earliest = max(passage.first_sample, passage.start_sample - known_samples)
    earlier = list(itertools.takewhile(lambda word: word.start_sample < earliest, passage.history))
    known = passage.history[len(earlier) :]
    end_sample = passage.first_sample + len(passage.samples)
    first_sample = known[0].start_sample if known else passage.start_sample
    first_sample = max(passage.first_sample, min(first_sample, end_sample - _SHORTEST_SAMPLES))
    heard = passage.between(first_sample, first_sample + WINDOW_SAMPLES)
    return _Window(heard.samples, first_sample, model.tokens(joined(known)), earlier, heard.microphone)


def _token_limit(window: _Window, language: str) -> int:
    rate = _ENGLISH_TOKENS_PER_SECOND if language == "en" else _TOKENS_PER_SECOND
    return min(max(rate * len(window.samples) // RATE, len(window.known)) + _SPARE_TOKENS, MAX_TOKENS)


def _words(model: WhisperModel, encoded: Encoded, language: str, tokens: list[int], window: _Window) -> list[Word]:
    if len(tokens) <= len(window.known) or len(window.samples) < _SHORTEST_SAMPLES:
        return []
    alignment = model.align(encoded, language, tokens, len(window.samples))
    return timed_words(tokens, len(window.known), model.text, alignment, window.samples, window.first_sample)


def _unfinished(words: list[Word]) -> list[Word]:
    """Whisper closes every text with a mark, though the talker may be in mid-sentence."""
    return [*words[:-1], *(replace(last, word="".join(split_punctuation(last.word)[:2])) for last in words[-1:])]
