"""Cuts each interaction's clip and thumbnail from the footage, in one pass."""

from collections import deque
from collections.abc import Callable
from contextlib import ExitStack

import cv2
import numpy as np

from hoi_perception.archive.archive import ArchiveEntry
from hoi_perception.archive.clip_store import CLIP_MARGIN_S, CROP_COUNT, THUMBNAIL_SUFFIX, VIDEO_SUFFIX, ClipStore
from hoi_perception.archive.interactions import Interaction, sort_interactions
from hoi_perception.archive.recordings import pair_frames
from hoi_perception.core.array_types import Box, Image
from hoi_perception.core.boxes import get_center, get_long_side
from hoi_perception.core.timing import EPSILON_S
from hoi_perception.hands import FrameResult, Hand
from hoi_perception.io.sources.source import FrameSource
from hoi_perception.io.stored_results import read_results
from hoi_perception.io.writers.image import write_image
from hoi_perception.io.writers.video import open_video_writer
from hoi_perception.jobs.progress import show_progress
from hoi_perception.visualization.overlay import OBJECT_COLOR, SIDE_COLORS, draw_box

MAX_CLIP_SIDE_PX = 640
CROP_SIZE_PX = 224
CROP_MARGIN_RATIO = 1.3  # a crop's side over that of the object's box


def write_clips(entry: ArchiveEntry, *, include_videos: bool) -> None:
    """Write the missing thumbnails and videos, and remove those of interactions that no longer exist.

    Rejected and merged interactions keep theirs, so that the page can undo a correction.

    Raises:
        InputError: A file is missing, and the footage is no longer at its path.
    """
    store = entry.clip_store
    interactions = list({item.key: item for item in (*entry.detected, *entry.interactions)}.values())
    suffixes = (THUMBNAIL_SUFFIX, VIDEO_SUFFIX) if include_videos else (THUMBNAIL_SUFFIX,)
    pending = deque(
        sort_interactions(
            item for item in interactions if not all(store.find_path(item, suffix) for suffix in suffixes)
        )
    )
    if not pending:
        if entry.recording.clips_directory.exists():
            store.remove_obsolete_files(interactions)
        return
    source = entry.recording.open_footage(max(pending[0].start_s - CLIP_MARGIN_S - EPSILON_S, 0))
    store.remove_obsolete_files(interactions)
    _cut_clips(entry, source, pending, include_videos=include_videos)


def _cut_clips(entry: ArchiveEntry, source: FrameSource, pending: deque[Interaction], *, include_videos: bool) -> None:
    store = entry.clip_store
    active: list[_ClipWriter] = []
    frames = pair_frames(source, read_results(entry.recording.jsonl_path), lambda result: result.index)
    try:
        for frame, result in show_progress(frames, f"{entry.recording.name} clips", source.frame_count, "frame"):
            while pending and pending[0].start_s - CLIP_MARGIN_S <= result.time_s + EPSILON_S:
                active.append(_ClipWriter(pending.popleft(), store, source, include_video=include_videos))
            for writer in list(active):
                if result.time_s > writer.interaction.end_s + CLIP_MARGIN_S:
                    active.remove(writer)
                    writer.finish()
                else:
                    writer.add_frame(frame.image, result)
            if not pending and not active:
                break
        while active:
            active.pop().finish()
    except BaseException as error:
        for writer in active:
            writer.discard(error)
        raise


def crop_square(image: Image, box: Box, rotation: int) -> Image:
    """Return an upright crop around `box`, CROP_SIZE_PX on each side and shifted to lie inside `image`."""
    height, width = image.shape[:2]
    side = max(min(round(CROP_MARGIN_RATIO * get_long_side(box)), height, width), 1)
    center_x, center_y = get_center(box)
    x = min(max(round(center_x - side / 2), 0), width - side)
    y = min(max(round(center_y - side / 2), 0), height - side)
    interpolation = cv2.INTER_AREA if side > CROP_SIZE_PX else cv2.INTER_CUBIC
    crop = cv2.resize(image[y : y + side, x : x + side], (CROP_SIZE_PX, CROP_SIZE_PX), interpolation=interpolation)
    return _rotate_upright(crop, rotation)


class _ClipWriter:
    def __init__(self, interaction: Interaction, store: ClipStore, source: FrameSource, *, include_video: bool) -> None:
        self.interaction = interaction
        self._store = store
        self._source = source
        self._needs_video = include_video and not store.find_path(interaction, VIDEO_SUFFIX)
        self._stack = ExitStack()
        self._write_image: Callable[[Image, float], None] | None = None
        self._rotation = 0
        self._crops: dict[int, tuple[tuple[bool, float], Image]] = {}  # rank and crop, by part of the interaction

    def add_frame(self, image: Image, result: FrameResult) -> None:
        interaction = self.interaction
        hand = next((hand for hand in result.hands if hand.side == interaction.side), None)
        if not interaction.start_s <= round(result.time_s, 3) <= interaction.end_s:
            hand = None
        if hand:
            self._update_crops(image, result, hand)
        if not self._needs_video:
            return
        if self._write_image is None:
            self._rotation = result.rotation
            aspect_ratio = self._source.sample_aspect_ratio ** (-1 if result.rotation % 180 else 1)
            path = self._store.get_path(interaction, VIDEO_SUFFIX)
            self._write_image = self._stack.enter_context(open_video_writer(path, self._source.fps, aspect_ratio))
        self._write_image(_rotate_upright(_render_frame(image, hand), self._rotation), result.time_s)

    def finish(self) -> None:
        self._stack.close()
        if crops := [crop for _, (_, crop) in sorted(self._crops.items())]:
            row = [crops[index * len(crops) // CROP_COUNT] for index in range(CROP_COUNT)]
            write_image(self._store.get_path(self.interaction, THUMBNAIL_SUFFIX), np.hstack(row))

    def discard(self, error: BaseException) -> None:
        self._stack.__exit__(type(error), error, error.__traceback__)

    def _update_crops(self, image: Image, result: FrameResult, hand: Hand) -> None:
        progress = (result.time_s - self.interaction.start_s) / (self.interaction.duration_s + EPSILON_S)
        part_index = min(int(CROP_COUNT * progress), CROP_COUNT - 1)
        rank = (hand.object_box is not None, hand.contact)
        if part_index not in self._crops or rank > self._crops[part_index][0]:
            self._crops[part_index] = rank, crop_square(image, get_crop_box(hand), result.rotation)


def get_crop_box(hand: Hand) -> Box:
    """Return the object's box, enlarged to the hand's size, because a mask often covers only a part of the object."""
    box = hand.object_box or hand.box
    radius = max(get_long_side(box), get_long_side(hand.box)) / 2
    center_x, center_y = get_center(box)
    return center_x - radius, center_y - radius, center_x + radius, center_y + radius


def _render_frame(image: Image, hand: Hand | None) -> Image:
    scale = min(MAX_CLIP_SIDE_PX / max(image.shape), 1.0)
    width, height = (max(2 * round(scale * side / 2), 2) for side in image.shape[1::-1])
    canvas = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)
    if hand:
        for box, color in ((hand.box, SIDE_COLORS[hand.side]), (hand.object_box, OBJECT_COLOR)):
            if box:
                x1, y1, x2, y2 = (scale * edge for edge in box)
                draw_box(canvas, (x1, y1, x2, y2), color, 1)
    return canvas


def _rotate_upright(image: Image, rotation: int) -> Image:
    return np.ascontiguousarray(np.rot90(image, -rotation // 90))
