"""All training frames in one tensor, so that a batch is sampled on the training device.

A pixel is one int32 of four bytes: B, G, R and a bit field of masks. On a CPU, the tensor maps an unlinked temporary
file, so that the data may exceed memory and no footage is left on disk.
"""

import math
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import batched, chain
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from hoi_perception.core.array_types import Array, Box
from hoi_perception.core.run_length import decode_rle
from hoi_perception.errors import DeviceError, InputError
from hoi_perception.io import open_footage
from hoi_perception.io.labels import LabeledFrame, LabeledHand, validate_mask_size
from hoi_perception.training.data.dataset import MediaFile

MAX_SIDE_PX = 960  # larger frames are downsampled: the networks read far fewer pixels
UNLABELED_INTERVAL_S = 0.09
MAX_HANDS = 4
HAND_BITS = (1, 2, 4, 8)
OBJECT_BITS = (16, 32, 64, 0)  # the fourth hand is not the wearer's, and its object's bit went to the screen
ALL_HANDS_BITS = sum(HAND_BITS)
SCREEN_BIT = 128
DECODE_BATCH_SIZE = 64  # files; bounds the decoded frames that wait in memory
UPLOAD_CHUNK_PIXELS = 1 << 26


@dataclass(frozen=True, eq=False)
class StoredHand:
    label: LabeledHand  # its box and joints are in the stored frame's pixels
    is_other: bool


@dataclass(eq=False)
class StoredFrame:
    file: MediaFile
    width: int
    height: int
    is_labeled: bool
    is_complete: bool  # `hands` lists every visible hand
    has_screen: bool
    hands: tuple[StoredHand, ...]
    sequence: Path  # the video, or an image's directory
    store_index: int = 0


def _scale_box(box: Box, scale: float) -> Box:
    x1, y1, x2, y2 = box
    return x1 * scale, y1 * scale, x2 * scale, y2 * scale


def _scale_hand(hand: LabeledHand, scale: float) -> LabeledHand:
    return replace(
        hand,
        box=_scale_box(hand.box, scale),
        object_box=_scale_box(hand.object_box, scale) if hand.object_box else None,
        joints=None if hand.joints is None else hand.joints * (scale, scale, 1),
    )


def _pack_masks(label: LabeledFrame, size: tuple[int, ...]) -> Array:
    validate_mask_size(label, size)
    masks = [(label.screen_mask, SCREEN_BIT)]
    for hand, hand_bit, object_bit in zip((*label.hands, *label.other_hands), HAND_BITS, OBJECT_BITS, strict=False):
        masks += [(hand.hand_mask, hand_bit), (hand.object_mask, object_bit)]
    bits = np.zeros(size[:2], np.uint8, order="F")  # the order in which masks decode
    for mask, bit in masks:
        if mask:
            bits |= decode_rle(mask) * np.uint8(bit)
    return cv2.transpose(bits.T)


def _pack_frame(file: MediaFile, image: Array, label: LabeledFrame | None, sequence: Path) -> tuple[StoredFrame, Array]:
    scale = min(MAX_SIDE_PX / max(image.shape), 1.0)
    width = round(image.shape[1] * scale)
    height = round(image.shape[0] * scale)
    pixels = cv2.cvtColor(cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA), cv2.COLOR_BGR2BGRA)
    pixels[..., 3] = 0
    hands = []
    if label:
        bits = _pack_masks(label, image.shape)
        pixels[..., 3] = cv2.resize(bits, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
        hands += [StoredHand(_scale_hand(hand, scale), is_other=False) for hand in label.hands]
        hands += [StoredHand(_scale_hand(hand, scale), is_other=True) for hand in label.other_hands]
    frame = StoredFrame(
        file=file,
        width=width,
        height=height,
        is_labeled=label is not None,
        is_complete=label is not None and len(hands) <= MAX_HANDS,
        has_screen=bool(label and label.screen_mask),
        hands=tuple(hands[:MAX_HANDS]),
        sequence=sequence,
    )
    return frame, pixels


def _decode_file(file: MediaFile, *, include_unlabeled: bool) -> Iterator[tuple[StoredFrame, Array]]:
    pending = {label.index: label for label in file.labels}
    include_unlabeled = include_unlabeled and not file.is_held_out
    last_time_s = -math.inf
    source = open_footage(file.path)
    sequence = file.path.parent if source.is_still else file.path
    for frame in source:
        label = pending.pop(frame.index, None)
        if label or (include_unlabeled and frame.time_s - last_time_s >= UNLABELED_INTERVAL_S):
            last_time_s = frame.time_s
            yield _pack_frame(file, frame.image, label, sequence)
        if not pending and not include_unlabeled:
            break
    if pending:
        raise InputError(f"{file.path}: frame {min(pending)} is labeled, but the file has no such frame")


def _upload_pixels(pixels: Tensor, device: torch.device) -> Tensor:
    if device.type == "cpu":
        return pixels
    try:
        uploaded = torch.empty_like(pixels, device=device)
    except torch.OutOfMemoryError as error:
        raise DeviceError(
            f"the training frames take {pixels.nbytes / 1e9:.1f} GB, more than the GPU has free; "
            "use fewer frames, or train on the CPU with CUDA_VISIBLE_DEVICES=''"
        ) from error
    for start in range(0, len(pixels), UPLOAD_CHUNK_PIXELS):
        chunk = slice(start, start + UPLOAD_CHUNK_PIXELS)
        uploaded[chunk] = pixels[chunk]
    return uploaded


class FrameStore:
    def __init__(self, files: Sequence[MediaFile], device: torch.device, *, include_unlabeled: bool = False) -> None:
        self.device = device
        self.frames: list[StoredFrame] = []
        with tempfile.TemporaryFile() as buffer, ThreadPoolExecutor(torch.get_num_threads()) as pool:
            for batch in batched(tqdm(files, "decoding", unit="file", leave=False), DECODE_BATCH_SIZE, strict=False):
                decoded = pool.map(lambda file: list(_decode_file(file, include_unlabeled=include_unlabeled)), batch)
                for frame, pixels in chain.from_iterable(decoded):
                    frame.store_index = len(self.frames)
                    self.frames.append(frame)
                    buffer.write(pixels.data)
            buffer.flush()
            self._pixels = _upload_pixels(torch.from_numpy(np.memmap(buffer, np.int32, "r+")), device)
        self.sizes = torch.tensor([(frame.width, frame.height) for frame in self.frames], device=device)
        areas = self.sizes.prod(1)
        self._offsets = areas.cumsum(0) - areas

    def get_image(self, frame: StoredFrame) -> Array:
        """Return the (height, width, 3) uint8 BGR image."""
        pixels = self._pixels[int(self._offsets[frame.store_index]) :][: frame.width * frame.height]
        return pixels.view(torch.uint8).view(frame.height, frame.width, 4)[..., :3].cpu().numpy().copy()

    def sample_pixels(self, store_indices: Tensor, points: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Sample N frames at `points`, (N, H, W, 2) x and y in pixels.

        Return the bilinear (N, 3, H, W) float images, black outside the frame; the (N, 1, H, W) uint8 mask bits of the
        nearest pixel; and (N, 1, H, W) booleans that are true inside the frame.
        """
        size = self.sizes[store_indices][:, None, None]
        is_inside = ((points >= 0) & (points < size)).all(3)[:, None]
        clamped = torch.minimum((points - 0.5).clamp(min=0), size - 1.001)
        top_left = clamped.long()
        fraction_x, fraction_y = (clamped - top_left)[..., None].unbind(3)
        width = size[..., 0]
        index = self._offsets[store_indices][:, None, None] + top_left[..., 1] * width + top_left[..., 0]

        def gather_bytes(pixel_index: Tensor) -> Tensor:
            return self._pixels[pixel_index][..., None].view(torch.uint8)

        top = torch.lerp(gather_bytes(index).float(), gather_bytes(index + 1).float(), fraction_x)
        bottom = torch.lerp(gather_bytes(index + width).float(), gather_bytes(index + width + 1).float(), fraction_x)
        images = torch.lerp(top, bottom, fraction_y)[..., :3].permute(0, 3, 1, 2).contiguous()
        nearest = index + (fraction_x[..., 0] > 0.5) + (fraction_y[..., 0] > 0.5) * width
        return images * is_inside, gather_bytes(nearest)[:, None, ..., 3] * is_inside, is_inside
