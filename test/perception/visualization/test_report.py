import re
from dataclasses import replace

import numpy as np
import pytest

from hoi_perception.hands import OtherHand
from hoi_perception.visualization.report import HtmlReport
from hoi_perception.visualization.timeline import MAX_BIN_COUNT
from support.cli import call_cli
from support.results import make_results


def render_results(results):
    report = HtmlReport("title", 0.7)
    image = np.zeros((9, 9, 3), np.uint8)
    for result in results:
        report.add_result(result, image)
    return report.render_page()


@pytest.fixture(scope="module")
def sample_page(sample_video, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "<img src=x> é $title.mp4"
    path.symlink_to(sample_video)
    assert call_cli("run", path, "--report", "--out", path.parent) == 0
    return path.with_suffix(".report.html").read_text("utf-8")


@pytest.fixture(scope="module")
def looping_page():
    return render_results(
        replace(result, time_s=result.time_s % 1000, camera="ok" if result.index else "covered")
        for result in make_results([0.2] * 20_000, fps=10)
    )


@pytest.mark.parametrize(
    "expected_text", ["<h1>&lt;img src=x&gt; é $title</h1>", "150 frame(s), 1 interaction(s).", "end: released"]
)
def test_report_sample_contains_text(sample_page, expected_text):
    assert expected_text in sample_page


def test_report_references_no_external_resource(sample_page):
    assert [url[:10] for url in re.findall(r'(?:src|href)="([^"]*)"', sample_page)] == ["#i1", "data:image"]


def test_report_bar_spans_interaction(sample_page):
    ((x, width),) = np.array(re.findall(r'<rect class="held" x="([\d.]+)" width="([\d.]+)"', sample_page), float)
    np.testing.assert_allclose([x, x + width], [340, 660], atol=90)


def test_report_long_recording_has_bounded_size(looping_page):
    assert len(looping_page) < 20 * MAX_BIN_COUNT


def test_report_looping_time_keeps_total_duration(looping_page):
    assert ">33:19.8<" in looping_page


def test_report_counts_camera_faults(looping_page):
    assert "Camera covered in 1 frame(s)" in looping_page


def test_report_ignores_other_hands():
    results = make_results([0.2, None, 0.3], fps=10)
    other_hands = (OtherHand(box=(0, 0, 5, 5), side="left", confidence=1),)
    assert render_results(replace(result, other_hands=other_hands) for result in results) == render_results(results)
