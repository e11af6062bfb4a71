import itertools
import subprocess
import sys

import cv2
import numpy as np
import pytest

from hoi_perception.core import boxes
from hoi_perception.errors import CorruptInputError, InputError
from hoi_perception.hands import SIDES, EndReason, Frame
from hoi_perception.synthetic.demo_scene import GRASP_S, RELEASE_S
from support.results import HOLDING_FRAME, create_frames, detect_hands, get_completed_segments, get_events, process_live


@pytest.mark.parametrize("side", SIDES)
def test_run_demo_scene_gives_one_track_and_one_interaction(pipeline, sample, side):
    images = (frame.image if side == "right" else frame.image[:, ::-1] for frame in sample)
    results = list(pipeline.run(create_frames(images)))
    assert {tuple((hand.side, hand.track) for hand in result.hands) for result in results} == {((side, 1),)}
    (segment,) = get_completed_segments(results)
    assert (segment.start_s, segment.end_s) == pytest.approx((GRASP_S, RELEASE_S), abs=0.45)


@pytest.mark.parametrize("scale", [0.75, 2, 6])
def test_run_scaled_image_gives_scaled_result(pipeline, sample, scale):
    image = sample[HOLDING_FRAME].image
    (expected,) = detect_hands(pipeline, image)
    (hand,) = detect_hands(pipeline, cv2.resize(image, None, fx=scale, fy=scale))
    assert boxes.compute_iou(np.divide(hand.box, scale), expected.box) > 0.85
    assert hand.interacting


def test_run_timelapse_gives_one_interaction_per_frame(pipeline, sample):
    frames = [Frame(index, 3.0 * index, sample[HOLDING_FRAME + index].image) for index in range(3)]
    segments = get_completed_segments(pipeline.run(frames))
    assert [(segment.start_frame, segment.end_frame) for segment in segments] == [(0, 0), (1, 1), (2, 2)]


def test_finish_open_interaction_ends_it_once_with_reason(pipeline, sample):
    results = process_live(pipeline, [frame.image for frame in sample[:HOLDING_FRAME]])
    assert [(event.kind, event.reason) for event in get_events(results)] == [("start", None)]
    assert [(event.kind, event.reason) for event in pipeline.finish(EndReason.SHUTDOWN)] == [("end", "shutdown")]
    assert pipeline.finish() == ()


def test_run_batches_give_same_hands_as_process(pipeline, sample):
    images = [np.hstack([frame.image[:, :319:-1], frame.image[:, 320:]]) for frame in sample[:30]]
    live_hands = [hand for result in process_live(pipeline, images) for hand in result.hands]
    batched_hands = [hand for result in pipeline.run(create_frames(images)) for hand in result.hands]
    assert len(live_hands) > len(images)
    for live, batched in zip(live_hands, batched_hands, strict=True):
        assert (live.side, live.track, live.box) == (batched.side, batched.track, batched.box)
        assert live.contact == pytest.approx(batched.contact, abs=0.02)
        np.testing.assert_allclose(live.joints_3d, batched.joints_3d, atol=1e-4)


@pytest.mark.parametrize("causal", [False, True])
def test_run_with_frames_pairs_each_result_with_its_frame(pipeline, sample, causal):
    frames = sample[50:70]
    pairs = list(pipeline.run_with_frames(frames, causal=causal))
    assert [(frame, result.index) for frame, result in pairs] == [(frame, frame.index) for frame in frames]


@pytest.mark.parametrize("causal", [False, True])
def test_run_read_error_is_raised_after_all_results(pipeline, sample, causal):
    def read_frames():
        yield from sample[:HOLDING_FRAME]
        raise CorruptInputError("truncated")

    results = pipeline.run(read_frames(), causal=causal)
    complete = list(itertools.islice(results, HOLDING_FRAME))
    with pytest.raises(CorruptInputError, match="truncated"):
        next(results)
    assert [event.reason for event in get_events(complete)] == [None, "end_of_stream"]


@pytest.mark.parametrize("size", [(1, 1), (3, 2000), (2000, 3), (480, 640)])
@pytest.mark.parametrize("level", [0, 128, 255])
def test_run_blank_image_of_any_shape_has_no_hands(pipeline, size, level):
    assert not detect_hands(pipeline, np.full((*size, 3), level, np.uint8))


@pytest.mark.parametrize(
    "image", [None, np.zeros((9, 9), np.uint8), np.zeros((9, 9, 3)), np.zeros((0, 9, 3), np.uint8)]
)
def test_process_invalid_image_raises(pipeline, image):
    with pytest.raises(InputError, match="uint8 BGR image, got"):
        pipeline.process(image, 0.0)


def test_run_abandoned_generator_exits_cleanly():
    script = (
        "from hoi_perception.pipeline import Pipeline;"
        "from hoi_perception.synthetic.demo_scene import create_demo_source;"
        "results = Pipeline().run(create_demo_source()); print(next(results).index)"
    )
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120)
    assert (process.returncode, process.stdout, process.stderr) == (0, "0\n", "")


def run_startup(home):
    """Load what `hoi run` loads in a clean environment, and return the names of the imported modules."""
    script = (
        f"import sys; sys.path[:0] = {sys.path!r}; import hoi_perception.cli.main, hoi_perception.jobs.runner;"
        "from hoi_perception.pipeline import Pipeline; Pipeline(); print(*sys.modules)"
    )
    return set(subprocess.check_output([sys.executable, "-c", script], env={"HOME": str(home)}, text=True).split())


def test_startup_imports_no_heavy_library(tmp_path):
    assert not {"rclpy", "torch", "scipy"} & run_startup(tmp_path)


def test_startup_writes_no_telemetry_files(tmp_path):
    run_startup(tmp_path)
    assert not list(tmp_path.iterdir())
