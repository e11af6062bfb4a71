"""index.html in Chromium, opened from disk."""

import json
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from hoi_perception.archive.failures import record_failures
from hoi_perception.jobs.inputs import JobInput
from hoi_perception.jobs.job_result import JobResult
from support.archives import Hold, read_columns, write_results, write_results_with_footage
from support.cli import call_cli

pytestmark = pytest.mark.slow

CHROMIUM_FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
]
TIMEOUT_MS = 60_000
STEM = "<!--<script> #1 %20 $x"
MARKUP = "</script><b id=markup>x</b>"
HOLDS = [Hold("right", 1, 2, object_id=1), Hold("right", 3, 4, object_id=1), Hold("left", 2, 5, object_id=2)]


@pytest.fixture(scope="module")
def browser():
    if not (executable_path := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    expect.set_options(timeout=TIMEOUT_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable_path, args=CHROMIUM_FLAGS)


@pytest.fixture
def page(browser):
    """A page that fails the test if it raises an error, violates its security policy or requests a remote URL."""
    with browser.new_context() as context:
        page = context.new_page()
        page.set_default_timeout(TIMEOUT_MS)
        problems = []
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: message.type == "error" and problems.append(message.text))
        page.on("request", lambda request: request.url.startswith("http") and problems.append(request.url))
        yield page
    assert problems == []


@pytest.fixture(scope="module")
def template_root(tmp_path_factory):
    directory = tmp_path_factory.mktemp("index")
    root = directory / "out"
    write_results_with_footage(root / f"p1/{STEM}.jsonl", HOLDS, 6, directory / "a.mp4")
    broken_input = JobInput((directory / "broken.mp4",), source="p2/broken.mp4")
    record_failures(root, [JobResult(f"{broken_input}: {MARKUP}", failed=True, job_input=broken_input)])
    assert call_cli("export", root, "--clips", "--report") == 0
    return root


@pytest.fixture
def root(template_root, tmp_path, page):
    root = shutil.copytree(template_root, tmp_path / "out")
    page.add_init_script("delete window.showSaveFilePicker")  # as in Firefox and Safari; a test cannot use its dialog
    page.goto((root / "index.html").as_uri())
    return root


def select_card(page, index):
    page.locator(".card").nth(index).click()


def save_and_export(page, root):
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(root / download.value.suggested_filename)
    assert call_cli("export", root) == 0
    return [" ".join(row).strip() for row in read_columns(root / "interactions.csv", "start_s", "end_s", "object_name")]


def test_page_shows_names_and_failures_as_text(page, root):
    expect(page.locator(".recording a")).to_have_text(f"p1/{STEM}")
    expect(page.locator("#failures li")).to_have_text(f"p2/broken.mp4: {MARKUP}")
    assert page.locator("#markup").count() == 0


def test_page_loads_thumbnails(page, root):
    assert page.eval_on_selector_all(".card img", "images => images.map(image => image.naturalWidth)") == [672] * 3


def test_card_click_plays_clip(page, root):
    select_card(page, 0)
    expect(page.locator("#player")).to_have_js_property("ended", value=True)
    assert page.eval_on_selector("#player", "video => video.duration") == pytest.approx(2, abs=0.1)


def test_timeline_click_selects_nearest_interaction_of_lane(page, root):
    timeline = page.locator(".recording svg")
    bounds = timeline.bounding_box()
    timeline.click(position={"x": 0.6 * bounds["width"], "y": 0.75 * bounds["height"]})
    expect(page.locator("#selection-details")).to_contain_text("right hand · 0:03.0 to 0:04.0")


@pytest.mark.parametrize(("name", "value", "expected_count"), [("duration", "2", 1), ("text", "OBJECT 1", 2)])
def test_filter_limits_gallery(page, root, name, value, expected_count):
    page.fill(f"#filters [name={name}]", value)
    expect(page.locator(".card")).to_have_count(expected_count)


def test_reject_removes_row_from_table(page, root):
    select_card(page, 0)
    page.keyboard.press("x")
    assert save_and_export(page, root) == ["2.0 5.0", "3.0 4.0"]


def test_merge_joins_rows_in_table(page, root):
    select_card(page, 0)
    page.click("#merge")
    expect(page.locator(".card")).to_have_count(2)
    assert save_and_export(page, root) == ["1.0 4.0", "2.0 5.0"]


def test_trim_changes_times_in_table(page, root):
    select_card(page, 2)
    page.fill("#trim [name=start]", "2.5")
    page.press("#trim [name=start]", "Enter")
    assert save_and_export(page, root) == ["1.0 2.0", "2.5 5.0", "3.0 4.0"]


def test_name_all_names_object_in_table_and_page(page, root):
    select_card(page, 0)
    page.fill("#naming input", MARKUP)
    page.click("#name-all")
    assert save_and_export(page, root) == [f"1.0 2.0 {MARKUP}", "2.0 5.0", f"3.0 4.0 {MARKUP}"]
    page.reload()
    expect(page.locator("#objects button")).to_have_text([f"{MARKUP} (2)", "unnamed (1)"])
    expect(page.locator("#save")).to_be_disabled()


def test_reload_keeps_unsaved_changes(page, root):
    select_card(page, 0)
    page.click("#reject")
    page.reload()
    expect(page.locator(".card.rejected")).to_have_count(1)
    expect(page.locator("#save-status")).to_have_text("1 unsaved change")


def test_undo_of_exported_correction_restores_row(page, root):
    select_card(page, 0)
    page.click("#reject")
    save_and_export(page, root)
    page.reload()
    select_card(page, 0)
    page.click("#undo")
    assert len(save_and_export(page, root)) == 3


def test_save_with_file_picker_writes_corrections(page, root):
    page.evaluate("""() => {
        const stream = {write: text => { window.writtenText = text }, close() {}};
        window.showSaveFilePicker = async () => ({createWritable: async () => stream});
    }""")
    select_card(page, 0)
    page.click("#accept")
    page.click("#save")
    expect(page.locator("#save-status")).to_contain_text("hoi export")
    (correction,) = json.loads(page.evaluate("window.writtenText"))["corrections"]
    assert (correction["start_s"], correction["rejected"]) == (1, False)


def test_page_5000_interactions_are_paged_and_correctable(page, tmp_path):
    holds = [Hold(side, start_s, start_s + 1) for side in ("left", "right") for start_s in range(0, 75, 3)]
    first_path = write_results(tmp_path / "0.jsonl", holds, 75, fps=1)
    for number in range(1, 100):
        first_path.copy(tmp_path / f"{number}.jsonl")
        (tmp_path / f"{number}.segments.csv").touch()
    assert call_cli("export", tmp_path, "--report") == 0
    page.goto((tmp_path / "index.html").as_uri())
    page.click("#next-page")
    select_card(page, 0)
    page.click("#reject")
    expect(page.locator("#totals")).to_have_text("100 recordings, 4,999 interactions")
    expect(page.locator("#page-number")).to_have_text("Page 2 of 84")
