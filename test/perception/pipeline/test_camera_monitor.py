import io

import av
import cv2
import numpy as np
import pytest

from hoi_perception.hands import Frame
from hoi_perception.io import open_footage
from hoi_perception.pipeline.camera_monitor import FreezeDetector
from hoi_perception.synthetic.demo_scene import FPS
from support.hand_views import add_sensor_noise, render_scene
from support.results import HOLDING_FRAME, create_frames, get_events, process_live

MOVING_COUNT = 15
STATIC_COUNT = 60
MAX_DELAY_FRAMES = round(1.5 * FPS)


def reencode_jpeg(images):
    qualities = np.random.default_rng(0).integers(75, 95, len(images)).tolist()
    return [
        cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], cv2.IMREAD_COLOR)
        for image, quality in zip(images, qualities, strict=True)
    ]


def reencode_mpeg4(images):
    buffer = io.BytesIO()
    with av.open(buffer, "w", format="matroska") as container:
        stream = container.add_stream("mpeg4", FPS, width=images[0].shape[1], height=len(images[0]), bit_rate=4_000_000)
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="bgr24")))
        container.mux(stream.encode())
    buffer.seek(0)
    with av.open(buffer) as container:
        return [frame.to_ndarray(format="bgr24") for frame in container.decode(video=0)]


def add_clock(images, origin=(10, 35)):
    return [
        cv2.putText(image.copy(), f"2027-01-08 12:00:{index / FPS:06.3f}", origin, 0, 0.8, (255, 255, 255), 2)
        for index, image in enumerate(images)
    ]


all_transports = pytest.mark.parametrize(
    "transport",
    [list, reencode_jpeg, reencode_mpeg4, add_clock, lambda images: reencode_mpeg4(add_clock(images, (250, 345)))],
    ids=["raw", "jpeg", "mpeg4", "clock", "clock_in_mpeg4"],
)


@pytest.fixture
def moving_images(sample):
    return [frame.image for frame in sample[HOLDING_FRAME - MOVING_COUNT : HOLDING_FRAME]]


def detect_freezes(frames, hand_boxes=()):
    detector = FreezeDetector()
    return [detector.update(frame, hand_boxes) for frame in frames]


@all_transports
def test_freeze_during_grasp_hides_hands_and_ends_interaction(pipeline, moving_images, transport):
    results = process_live(pipeline, transport(moving_images + moving_images[-1:] * STATIC_COUNT))
    assert {result.camera for result in results[:MOVING_COUNT]} == {"ok"}
    deadline = MOVING_COUNT + MAX_DELAY_FRAMES
    assert {(result.camera, result.hands) for result in results[deadline:]} == {("frozen", ())}
    assert [event.reason for event in get_events(results[:deadline])] == [None, "camera_fault"]


def test_freeze_in_recording_ends_interaction(pipeline, moving_images):
    results = list(pipeline.run(create_frames(moving_images + moving_images[-1:] * STATIC_COUNT)))
    assert [event.reason for event in get_events(results)] == [None, "camera_fault"]


@pytest.mark.parametrize("is_changing", [False, True], ids=["same_image", "changing_images"])
def test_freeze_stopped_stamp_is_detected_on_arrival_time(sample, is_changing):
    frames = [
        Frame(index=index, time_s=7.0, image=sample[index if is_changing else 0].image, arrival_s=index / FPS)
        for index in range(MAX_DELAY_FRAMES)
    ]
    frozen = detect_freezes(frames)
    assert not any(frozen[:FPS])
    assert frozen[-1]


def test_freeze_whole_second_stamps_is_not_detected(sample):
    frames = [
        Frame(index=frame.index, time_s=frame.index // FPS, image=frame.image, arrival_s=frame.time_s)
        for frame in sample
    ]
    assert not any(detect_freezes(frames))


@all_transports
def test_freeze_static_hand_with_sensor_noise_is_not_detected(moving_images, transport):
    assert not any(detect_freezes(create_frames(transport(add_sensor_noise(moving_images[-1], STATIC_COUNT)))))


def test_freeze_duplicated_frames_of_slow_camera_is_not_detected(moving_images):
    images = [image for image in add_sensor_noise(moving_images[-1], 30) for _ in range(4)]
    assert not any(detect_freezes(Frame(index, index / 60, image) for index, image in enumerate(images)))


def test_freeze_static_hand_on_clipped_background_is_not_detected():
    images = np.full((STATIC_COUNT, 360, 640, 3), 255, np.uint8)
    images[:, 250:350, 500:600] = add_sensor_noise(np.full((100, 100, 3), 120, np.uint8), STATIC_COUNT)
    assert not any(detect_freezes(create_frames(images), [(500, 250, 600, 350)]))


def test_freeze_identical_images_is_detected_after_one_second():
    assert detect_freezes(create_frames([render_scene()] * (FPS + 2))) == [False] * FPS + [True] * 2


def test_freeze_ends_at_first_frame_with_motion(sample):
    frozen = detect_freezes(create_frames([sample[HOLDING_FRAME].image] * 40 + [sample[0].image]))
    assert frozen[-2:] == [True, False]


def test_freeze_ends_within_a_second_of_sensor_noise():
    frozen = detect_freezes(create_frames([render_scene()] * 40 + add_sensor_noise(render_scene(), 30)))
    assert frozen[40]  # one changed frame may be a keyframe of the frozen image
    assert not any(frozen[60:])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["val", "val-wide"])
def test_freeze_real_clips_is_never_detected(data, name):
    paths = sorted((data / name).rglob("*.mp4"))
    assert paths
    assert not [path for path in paths if any(detect_freezes(open_footage(path)))]


@pytest.mark.parametrize(
    ("create_images", "expected"),
    [
        pytest.param(lambda: add_sensor_noise(render_scene(), 40), "ok", id="no_hands"),
        pytest.param(lambda: add_sensor_noise(np.full((360, 640, 3), 8, np.uint8), 2, 6), "covered", id="lens_cap"),
        pytest.param(
            lambda: add_sensor_noise(
                np.uint8(np.linspace(20, 160, 640)[:, None] * np.full((360, 1, 3), (0.1, 0.2, 1))), 2
            ),
            "covered",
            id="finger",
        ),
    ],
)
def test_camera_state_without_hands_depends_on_image_detail(pipeline, create_images, expected):
    assert {result.camera for result in process_live(pipeline, create_images())} == {expected}
