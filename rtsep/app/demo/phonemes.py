"""English text as the IPA symbols that the Piper voices were trained on, by way of the CMU dictionary."""

import re
from collections.abc import Mapping, Sequence

from rtsep.errors import InputError

# The voices were trained on espeak's British transcription, even those that sound American.
_VOWELS = "AA:ɒ AE:a AH:ʌ AH0:ə AO:ɔː AW:aʊ AY:aɪ EH:ɛ ER:ɜː ER0:ə EY:eɪ IH:ɪ IY:iː IY0:i OW:əʊ OY:ɔɪ UH:ʊ UW:uː"
_CONSONANTS = "CH:tʃ DH:ð G:ɡ HH:h JH:dʒ NG:ŋ R:ɹ SH:ʃ TH:θ Y:j ZH:ʒ"  # the others are their own letter
_SYMBOLS = dict(re.findall(r"(\w+):(\S+)", f"{_VOWELS} {_CONSONANTS}"))
_STRESS_MARKS = {"1": "ˈ", "2": "ˌ"}
_VOWELS_BEFORE_R = {"AA": "ɑː", "AO": "ɔː", "EH": "eə", "IH": "iə", "IY": "iə", "UH": "ʊə"}
# The dictionary gives these the stress they have when said alone.
_UNSTRESSED_WORD = re.compile(
    "a|an|and|are|as|at|but|by|can|for|from|had|has|have|he|her|his|i|if|in|is|it|my|of|on|or|our|she|should|that|the"
    "|them|they|to|was|we|were|will|with|would|you|your"
)


def transcribe(sentence: str, dictionary: Mapping[str, Sequence[Sequence[str]]]) -> str:
    """Spaces and punctuation stay, since they steer pauses and melody."""

    def pronounce(match: re.Match[str]) -> str:
        word = match.group()
        if word not in dictionary:
            raise InputError(f"no pronunciation is known for {word!r}")
        return _symbols(dictionary[word][0], stressed=not _UNSTRESSED_WORD.fullmatch(word))

    return re.sub(r"[\w']+", pronounce, sentence.lower())


def _symbols(phones: Sequence[str], *, stressed: bool) -> str:
    """In the dictionary a vowel, and only a vowel, ends in its stress digit."""
    symbols = ""
    for previous, phone, following in zip(["", *phones], phones, [*phones[1:], ""], strict=False):
        bare = phone.rstrip("012")
        before_vowel = following[-1:].isdigit()
        if stressed:
            symbols += _STRESS_MARKS.get(phone[-1], "")
        if following == "R" and bare in _VOWELS_BEFORE_R:
            symbols += _VOWELS_BEFORE_R[bare]
        elif phone != "R" or before_vowel or previous[:2] not in _VOWELS_BEFORE_R:
            symbols += _SYMBOLS.get(phone) or _SYMBOLS.get(bare) or bare.lower()
        if bare == "ER" and before_vowel:
            symbols += "ɹ"
    return symbols
