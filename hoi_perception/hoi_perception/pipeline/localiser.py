"""Proposes hand regions from a downscaled frame."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from hoi_perception.core import boxes
from hoi_perception.core.array_types import Image
from hoi_perception.core.timing import EPSILON_S, is_discontinuity
from hoi_perception.hands import HandRegion, LocaliserOutput
from hoi_perception.pipeline.onnx_model import NamedTensors, OnnxModel
from hoi_perception.settings import Settings

HEATMAP_STRIDE = 8
INPUT_SIZE_MULTIPLE = 32  # the network's coarsest stride
MIN_SCORE = 0.12  # low, because the pose network verifies each proposal
MAX_REGIONS = 6
NMS_IOU = 0.5


def get_upscale_factor(localiser_size: int) -> int:
    """Return the factor by which a tiny input, such as the paper's 48x28, is upscaled to get enough heatmap cells."""
    return 4 if localiser_size < 3 * INPUT_SIZE_MULTIPLE else 1


def get_input_size(
    frame_size: tuple[int, ...], localiser_size: int, size_multiple: int = INPUT_SIZE_MULTIPLE
) -> tuple[int, int]:
    """Return the width and height to which a frame of `frame_size`, height first, is resized."""
    height, width = frame_size[:2]
    scale = localiser_size * math.sqrt(9 / 16 / (height * width))
    columns, rows = (max(round(side * scale / size_multiple), 1) * size_multiple for side in (width, height))
    return columns, rows


def _resize_to_area(image: Image, localiser_size: int, size_multiple: int) -> Image:
    columns, rows = get_input_size(image.shape, localiser_size, size_multiple)
    # Four samples per output pixel suppress aliasing, at a cost that is independent of the frame's size.
    if image.shape[1] > 2 * columns:
        image = cv2.resize(image, (2 * columns, 2 * rows), interpolation=cv2.INTER_NEAREST_EXACT)
    return cv2.resize(image, (columns, rows))


def resize_for_localiser(image: Image, localiser_size: int) -> Image:
    """Resize to the area of a 16:9 frame of width `localiser_size`, keeping the approximate aspect ratio."""
    factor = get_upscale_factor(localiser_size)
    resized = _resize_to_area(image, factor * localiser_size, INPUT_SIZE_MULTIPLE)
    if factor == 1:
        return resized
    return cv2.resize(_resize_to_area(resized, localiser_size, factor), resized.shape[1::-1])


def decode_regions(outputs: NamedTensors, frame_size: tuple[int, ...], min_score: float) -> tuple[HandRegion, ...]:
    """Return the highest peaks of the center heatmap as boxes in frame pixels, after non-maximum suppression."""
    heatmap = outputs["probabilities"][0]
    is_peak = (heatmap >= min_score) & (heatmap == cv2.dilate(heatmap, np.ones((3, 3), np.uint8)))
    peaks = sorted(np.argwhere(is_peak).tolist(), key=lambda peak: -heatmap[peak[0], peak[1]])
    cell_width = frame_size[1] / heatmap.shape[1]
    cell_height = frame_size[0] / heatmap.shape[0]
    regions: list[HandRegion] = []
    for row, column in peaks[: 2 * MAX_REGIONS]:
        dx, dy, log_width, log_height = outputs["geometry"][:, row, column].tolist()
        x = (column + 0.5 + dx) * cell_width
        y = (row + 0.5 + dy) * cell_height
        half_width = math.exp(log_width) * cell_width / 2
        half_height = math.exp(log_height) * cell_height / 2
        box = boxes.clip_box((x - half_width, y - half_height, x + half_width, y + half_height), frame_size)
        if boxes.compute_area(box) and all(boxes.compute_iou(box, region.box) < NMS_IOU for region in regions):
            # The channels are score, right_probability and other_probability. Format 1 lacks the last.
            regions.append(HandRegion(box, *outputs["probabilities"][:, row, column].tolist()))
    return tuple(regions[:MAX_REGIONS])


def _decode_outputs(outputs: NamedTensors, frame_size: tuple[int, ...]) -> LocaliserOutput:
    heatmap, right_probabilities = outputs["probabilities"][:2]
    return LocaliserOutput(
        regions=decode_regions(outputs, frame_size, MIN_SCORE),
        heatmaps=np.stack([heatmap * (1 - right_probabilities), heatmap * right_probabilities], 2),
        orientation=outputs.get("orientation"),
        fixed_camera_probability=outputs["fixed_camera"].item() if "fixed_camera" in outputs else None,
    )


class Localiser:
    def __init__(self, settings: Settings) -> None:
        self._model = OnnxModel(settings.weights_directory, "localiser", settings.device)
        self._settings = settings
        self.has_orientation_output = "orientation" in self._model.output_names
        self.reset()

    def reset(self) -> None:
        self._last_detection_s: float | None = None

    def detect_regions(self, images: Sequence[Image]) -> list[LocaliserOutput]:
        """Run the network on images of one size."""
        inputs = [{"image": resize_for_localiser(image, self._settings.localiser_size)} for image in images]
        outputs = self._model.run(inputs)
        return [_decode_outputs(tensors, image.shape) for tensors, image in zip(outputs, images, strict=True)]

    def schedule_detection(self, time_s: float) -> bool:
        """Return whether a detection is due at `time_s`, and if so start the next search interval."""
        last_s = self._last_detection_s
        if (
            last_s is not None
            and not is_discontinuity(last_s, time_s)
            and time_s - last_s < self._settings.search_interval_s - EPSILON_S
        ):
            return False
        self._last_detection_s = time_s
        return True
