from rtsep import Transcript, Word
from rtsep_daemons.ledger import Ledger


def said(talker, utterance, text, *, final):
    return Transcript(talker, utterance, final, tuple(Word(word, 0, 1, 1.0) for word in text.split()), 0, 0, 1)


def test_a_dead_workers_partials_become_finals_and_its_numbers_are_not_used_again():
    ledger = Ledger()
    ledger.enter(said("ann", 0, "good", final=False))
    ledger.enter(said("bob", 1, "I", final=False))
    ledger.enter(said("bob", 1, "I think", final=False))
    ledger.enter(said("ann", 0, "good day", final=True))
    assert [(t.talker, t.utterance, t.text, t.final) for t in ledger.settle()] == [("bob", 1, "I think", True)]
    assert ledger.enter(said("ann", 0, "again", final=True)).utterance == 2
    assert ledger.settle() == []
