import threading

from rtsep.engine.background import Background


def test_work_takes_effect_at_its_own_hop_however_long_it_takes():
    background, results, gate = Background(live=False), [], threading.Event()
    background.start(lambda: gate.wait() and threading.current_thread(), results.append, hops=2)
    background.push()
    assert not results
    threading.Timer(0.05, gate.set).start()
    background.push()
    assert results[0] not in (False, threading.current_thread())


def test_a_live_stream_never_waits_for_it():
    background, results, gate, done = Background(live=True), [], threading.Event(), threading.Event()
    background.start(gate.wait, results.append, hops=0)
    background.start(done.set, lambda _: None, hops=0)
    background.push()
    assert not results
    gate.set()
    done.wait()
    background.push()
    assert results == [True]
