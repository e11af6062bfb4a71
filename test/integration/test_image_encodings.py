"""Real hands are found equally well in every common image encoding and size."""

import cv2
import numpy as np
import pytest

from hoi_perception.core.boxes import compute_iou
from hoi_perception.io import open_footage
from hoi_perception.io.images import read_image
from hoi_perception.io.labels import read_labels
from hoi_perception.pipeline import Pipeline
from support.bag_builder import BagBuilder
from support.cli import run_cli


def encode_packed_yuv(image, *, luma_first):
    height, width = image.shape[:2]
    planes = cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420).ravel()
    luma = planes[: height * width].reshape(height, width)
    chroma = np.dstack(planes[height * width :].reshape(2, height // 2, -1)).reshape(height // 2, width).repeat(2, 0)
    return np.dstack([luma, chroma] if luma_first else [chroma, luma])


def encode_bayer_rggb(image):
    rows, columns = np.indices(image.shape[:2])
    return image[rows, columns, 2 - rows % 2 - columns % 2]


ENCODERS = {
    "rgb8": lambda image: image[..., ::-1].copy(),
    "rgba8": lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2RGBA),
    "yuv422": lambda image: encode_packed_yuv(image, luma_first=False),
    "yuv422_yuy2": lambda image: encode_packed_yuv(image, luma_first=True),
    "bayer_rggb8": encode_bayer_rggb,
    "mono8": lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2GRAY),
}


@pytest.fixture(scope="module")
def labeled_images(data):
    """Every fifth still image, cropped to even dimensions, with its labels."""
    labels = [frames[0] for path, frames in read_labels(data / "val").items() if path.suffix == ".jpg"][::5]
    images = (read_image(label.media_path) for label in labels)
    return [
        (image[: image.shape[0] // 2 * 2, : image.shape[1] // 2 * 2], label)
        for image, label in zip(images, labels, strict=True)
    ]


def compute_recall(images, labeled_images):
    pipeline = Pipeline()
    matches = []
    for image, (original, label) in zip(images, labeled_images, strict=True):
        pipeline.finish()
        scale = len(original) / len(image)
        boxes = {hand.side: np.multiply(hand.box, scale) for hand in pipeline.process(image, 0).hands}
        matches += [hand.side in boxes and compute_iou(boxes[hand.side], hand.box) > 0.3 for hand in label.hands]
    return np.mean(matches)


@pytest.fixture(scope="module")
def baseline_recall(labeled_images):
    return compute_recall([image for image, _ in labeled_images], labeled_images)


@pytest.mark.parametrize("encoding", ENCODERS)
def test_pipeline_bag_encoding_keeps_recall(labeled_images, baseline_recall, tmp_path, encoding):
    builder = BagBuilder()
    for index, (image, _) in enumerate(labeled_images):
        builder.add_image(index, ENCODERS[encoding](image), encoding=encoding)
    images = (frame.image for frame in open_footage(builder.write_bag(tmp_path)))
    assert compute_recall(images, labeled_images) >= baseline_recall - (0.1 if encoding == "mono8" else 0.03)


def test_pipeline_4k_images_keep_recall(labeled_images, baseline_recall):
    images = (cv2.resize(image, None, fx=2160 / len(image), fy=2160 / len(image)) for image, _ in labeled_images)
    assert compute_recall(images, labeled_images) >= baseline_recall - 0.03


@pytest.mark.parametrize("shape", [(9000, 9000), (2, 17000)])
def test_run_image_over_size_limit_is_refused(tmp_path, shape):
    cv2.imwrite(str(tmp_path / "large.png"), np.zeros(shape, np.uint8))
    process = run_cli("run", "large.png", "--out", "out", cwd=tmp_path)
    assert process.returncode == 1
    assert process.stderr.count("over the limit of 67 megapixels and 16384 px a side") == 1
