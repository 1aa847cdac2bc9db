from rtsep_daemons import history


def test_the_latest_finals_are_given_in_pages_and_the_oldest_go(monkeypatch):
    monkeypatch.setattr(history, "MAX_BYTES", 150 * 4)
    kept, frames = history.History(), [[b"t", b"%03d" % number] for number in range(200)]
    for each in frames:
        kept.add(each)
    assert [kept.since(first) for first in (0, 150, 200)] == [(frames[50:150], 150), (frames[150:], 200), ([], 200)]
