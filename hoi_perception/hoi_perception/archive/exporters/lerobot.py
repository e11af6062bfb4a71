"""Writes the recordings, or their interactions, as the episodes of a LeRobot data set."""

import logging
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from hoi_perception.archive.archive import Archive, ArchiveEntry
from hoi_perception.archive.recordings import pair_frames
from hoi_perception.core.array_types import Image
from hoi_perception.core.text import escape_undecodable
from hoi_perception.core.timing import MAX_FRAME_GAP_S
from hoi_perception.errors import InputError
from hoi_perception.hands import Frame
from hoi_perception.io.writers.lerobot import LeRobotWriter
from hoi_perception.io.writers.records import Record
from hoi_perception.jobs.progress import show_progress
from hoi_perception.system.staging import create_staging_directory

logger = logging.getLogger(__name__)

DIRECTORY_NAME = "lerobot"
INTERACTION_MARGIN_S = 1.0  # so that an episode includes the approach and the release


class _Span(NamedTuple):
    start_s: float
    end_s: float
    task: str


class _Sample(NamedTuple):
    time_s: float
    image: Image
    hands: Sequence[Record]


def export_lerobot(archive: Archive, directory: Path, *, per_interaction: bool, task: str) -> list[Path]:
    """The data set has the frame rate and the image size of the first recording."""
    dataset_path = directory / DIRECTORY_NAME
    if dataset_path.exists():
        raise InputError(f"{dataset_path}: it exists and is never replaced; remove it, or give another --out")
    entries = list(filter(_has_footage, archive.entries))
    if not entries:
        raise InputError(f"{archive.root}: no recording has its footage, which a LeRobot data set needs")
    source = entries[0].recording.open_footage()
    fps = max(round(source.fps), 1)
    height, width = next(iter(source)).image.shape[:2]
    with create_staging_directory(directory) as staging_directory:
        writer = LeRobotWriter(staging_directory / DIRECTORY_NAME, fps, (height, width), _select_wrist_key(entries))
        for entry in entries:
            records = entry.recording.read_records()
            pairs = pair_frames(entry.recording.open_footage(), records, lambda record: record["frame"])
            samples = _resample_frames(show_progress(pairs, entry.recording.name, None, "frame"), fps)
            _write_episodes(writer, samples, _list_spans(entry, task, per_interaction=per_interaction))
        if not writer.episode_count:
            raise InputError(f"{archive.root}: no recording has an interaction; use --episodes recording")
        writer.write_tables()
        (staging_directory / DIRECTORY_NAME).rename(dataset_path)
    return [dataset_path]


def _has_footage(entry: ArchiveEntry) -> bool:
    try:
        entry.recording.find_footage()
    except InputError as error:
        logger.warning("%s, so it is not exported", error)
        return False
    return True


def _select_wrist_key(entries: Sequence[ArchiveEntry]) -> str:
    """One data set must not mix the optical frame with a fixed frame."""
    fixed_count = sum(_has_wrists(entry, "fixed_wrist") for entry in entries)
    if fixed_count == len(entries):
        return "fixed_wrist"
    if fixed_count:
        logger.warning(
            "only %d of %d recordings have a fixed frame, so all use the optical frame", fixed_count, len(entries)
        )
    for entry in entries:
        if not _has_wrists(entry, "wrist"):
            logger.warning("%s has no wrist poses; run it with --camera or --fov", entry.recording)
    return "wrist"


def _has_wrists(entry: ArchiveEntry, key: str) -> bool:
    return any(hand.get(key) for record in entry.recording.read_records() for hand in record["hands"])


def _list_spans(entry: ArchiveEntry, task: str, *, per_interaction: bool) -> list[_Span]:
    if not per_interaction:
        return [_Span(-math.inf, math.inf, escape_undecodable(task or entry.recording.name))]
    return sorted(
        _Span(
            start_s=interaction.start_s - INTERACTION_MARGIN_S,
            end_s=interaction.end_s + INTERACTION_MARGIN_S,
            task=escape_undecodable(task or f"{interaction.side} hand: {interaction.label}"),
        )
        for interaction in entry.interactions
    )


def _resample_frames(pairs: Iterable[tuple[Frame, Record]], fps: int) -> Iterator[_Sample]:
    """Yield the nearest frame for each step of 1 / `fps`. A step without a frame of its own has no hands."""
    previous: _Sample | None = None
    time_s = 0.0
    for frame, record in pairs:
        current = _Sample(frame.time_s, frame.image, record["hands"])
        if previous is None or current.time_s - previous.time_s > MAX_FRAME_GAP_S:
            previous = current
            time_s = current.time_s
        while time_s < current.time_s + 0.5 / fps:
            nearest = previous if time_s - previous.time_s < current.time_s - time_s else current
            is_stale = abs(nearest.time_s - time_s) > 0.75 / fps
            yield _Sample(time_s, nearest.image, () if is_stale else nearest.hands)
            time_s += 1 / fps
        previous = current


def _write_episodes(writer: LeRobotWriter, samples: Iterable[_Sample], spans: list[_Span]) -> None:
    """`spans` are sorted by their starts, and may overlap. A gap in the footage starts new episodes."""
    open_episodes: dict[int, tuple[ExitStack, Callable[[Image, Sequence[Record]], None]]] = {}
    previous_s = -math.inf
    with ExitStack() as stack:
        for sample in samples:
            indices = [index for index, span in enumerate(spans) if span.start_s <= sample.time_s <= span.end_s]
            for index in list(open_episodes):
                if index not in indices or sample.time_s - previous_s > MAX_FRAME_GAP_S:
                    open_episodes.pop(index)[0].close()
            for index in indices:
                if index not in open_episodes:
                    episode_stack = stack.enter_context(ExitStack())
                    open_episodes[index] = (
                        episode_stack,
                        episode_stack.enter_context(writer.open_episode(spans[index].task)),
                    )
                open_episodes[index][1](sample.image, sample.hands)
            previous_s = sample.time_s
