import json

from matplotlib.image import imread

from tests.cli.calling import refusal, succeed


def test_it_reports_the_engine_and_the_daemon_in_words_json_and_a_plot(tmp_path):
    assert "lag 2" in succeed("bench", "--seconds", 1, "--lag", 2, "--out", tmp_path)
    report = json.loads((tmp_path / "bench.json").read_text())
    (latency,) = report["latency"]
    assert 0 < report["hop"]["p50_ms"] <= report["hop"]["p99_ms"]
    assert latency["floor_ms"] == 70 <= latency["p50_ms"]
    assert imread(tmp_path / "bench.png").std() > 0


def test_sizes_out_of_range_are_refused(tmp_path):
    assert "--seconds" in refusal("bench", "--seconds", 0, "--out", tmp_path)
    assert "lag" in refusal("bench", "--lag", 99, "--out", tmp_path)
