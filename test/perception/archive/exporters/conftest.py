import pytest

from support.archives import Hold, write_corrections, write_results_with_footage


@pytest.fixture
def root(tmp_path):
    """Results of 76 frames, with a named interaction of the left hand and a rejected one of the right."""
    holds = [Hold("left", 1, 2, object_id=1), Hold("right", 0.4, 1.2, object_id=2)]
    write_results_with_footage(tmp_path / "out/p1/a.jsonl", holds, 3, tmp_path / "a.mp4")
    write_corrections(
        tmp_path / "out",
        {"recording": "p1/a", "side": "left", "start_s": 1, "end_s": 2, "object_name": "<mug> & 杯"},
        {"recording": "p1/a", "side": "right", "start_s": 0.4, "end_s": 1.2, "rejected": True},
    )
    return tmp_path / "out"
