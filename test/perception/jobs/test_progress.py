import itertools
from types import SimpleNamespace

from hoi_perception.jobs import progress


def test_show_progress_without_terminal_logs_line_each_period(monkeypatch, capsys):
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=itertools.count(step=30).__next__))
    assert list(progress.show_progress(range(5), "clip", 8, "frame")) == list(range(5))
    assert capsys.readouterr().err.splitlines() == [
        "clip: 2 frame(s) in 1 min, 25% done, about 3 min left",
        "clip: 4 frame(s) in 2 min, 50% done, about 2 min left",
    ]
