"""Writes a LeRobot data set of format v3.0, without importing lerobot. Each episode has its own files."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from hoi_perception.core.array_types import Array, Image, ImageSize
from hoi_perception.io.writers.lerobot_features import FEATURE_NAMES, build_features, get_valid_mask
from hoi_perception.io.writers.records import Record
from hoi_perception.io.writers.video import letterbox_image, open_video_writer

VIDEO_KEY = "observation.images.wearable"
FILES_PER_CHUNK = 1000
DATA_PATH = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
VIDEO_PATH = "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4"
EPISODES_PATH = "meta/episodes/chunk-000/file-000.parquet"
INDEX_TYPES = {
    "timestamp": "float32",
    "frame_index": "int64",
    "episode_index": "int64",
    "index": "int64",
    "task_index": "int64",
}
ENCODER_OPTIONS = {"g": "10", "crf": "28", "static-thresh": "0"}  # training reads frames in random order
QUANTILES = {"min": 0.0, "q01": 0.01, "q10": 0.1, "q50": 0.5, "q90": 0.9, "q99": 0.99, "max": 1.0}
PIXEL_SAMPLE_GRID = 4  # each frame adds this many pixels squared to the image statistics
# lerobot reads the task from the pandas index.
_TASK_COLUMN = {
    "name": "task",
    "field_name": "task",
    "pandas_type": "unicode",
    "numpy_type": "object",
    "metadata": None,
}
TASKS_METADATA = {"pandas": orjson.dumps({"index_columns": ["task"], "column_indexes": [], "columns": [_TASK_COLUMN]})}


@dataclass(frozen=True, kw_only=True)
class _Episode:
    task: str
    features: dict[str, Array]
    pixel_samples: Array  # (N, 3) uint8, BGR
    frame_count: int


class LeRobotWriter:
    """Episodes may be open concurrently. `wrist_key` is the key of the hand records that the state is read from."""

    def __init__(self, directory: Path, fps: int, size: ImageSize, wrist_key: str) -> None:
        self._directory = directory
        self._fps = fps
        self._size = size
        self._wrist_key = wrist_key
        self._episodes: dict[int, _Episode] = {}
        self.episode_count = 0

    @contextmanager
    def open_episode(self, task: str) -> Iterator[Callable[[Image, Sequence[Record]], None]]:
        """Yield `add_frame(image, hands)`, which must be called at least once."""
        episode_index = self.episode_count
        self.episode_count += 1
        frames: list[Sequence[Record]] = []
        pixel_samples: list[Array] = []
        rng = np.random.default_rng(episode_index)

        def add_frame(image: Image, hands: Sequence[Record]) -> None:
            image = letterbox_image(image, self._size)
            write_image(image)
            frames.append(hands)
            rows, columns = rng.integers(self._size, size=(PIXEL_SAMPLE_GRID**2, 2)).T
            pixel_samples.append(image[rows, columns])

        video_path = self._create_path(VIDEO_PATH, episode_index)
        with open_video_writer(video_path, self._fps, encoder_options=ENCODER_OPTIONS) as write_image:
            yield add_frame
        self._episodes[episode_index] = _Episode(
            task=task,
            features=build_features(frames, self._wrist_key),
            pixel_samples=np.concatenate(pixel_samples),
            frame_count=len(frames),
        )

    def write_tables(self) -> None:
        """Complete the data set, after all episodes are closed."""
        episodes = [self._episodes[index] for index in range(self.episode_count)]
        tasks = list(dict.fromkeys(episode.task for episode in episodes))
        rows = []
        start_index = 0
        for episode_index, episode in enumerate(episodes):
            self._write_frame_table(episode, episode_index, start_index, tasks.index(episode.task))
            rows.append(self._build_episode_row(episode, episode_index, start_index))
            start_index += episode.frame_count
        pq.write_table(pa.Table.from_pylist(rows), self._create_path(EPISODES_PATH, 0))
        task_table = pa.table({"task_index": range(len(tasks)), "task": tasks}, metadata=TASKS_METADATA)
        pq.write_table(task_table, self._directory / "meta/tasks.parquet")
        self._write_json("meta/stats.json", _compute_statistics(episodes))
        self._write_json("meta/info.json", self._build_info(frame_count=start_index, task_count=len(tasks)))

    def _create_path(self, template: str, episode_index: int) -> Path:
        chunk_index, file_index = divmod(episode_index, FILES_PER_CHUNK)
        path = self._directory / template.format(video_key=VIDEO_KEY, chunk_index=chunk_index, file_index=file_index)
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def _write_json(self, name: str, value: Record) -> None:
        (self._directory / name).write_bytes(orjson.dumps(value, option=orjson.OPT_INDENT_2))

    def _write_frame_table(self, episode: _Episode, episode_index: int, start_index: int, task_index: int) -> None:
        frame_indices = np.arange(episode.frame_count)
        indices = {
            "timestamp": frame_indices / self._fps,
            "frame_index": frame_indices,
            "episode_index": np.full_like(frame_indices, episode_index),
            "index": start_index + frame_indices,
            "task_index": np.full_like(frame_indices, task_index),
        }
        columns = {
            key: pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])
            for key, values in episode.features.items()
        }
        columns |= {key: values.astype(INDEX_TYPES[key]) for key, values in indices.items()}
        pq.write_table(pa.table(columns), self._create_path(DATA_PATH, episode_index))

    def _build_episode_row(self, episode: _Episode, episode_index: int, start_index: int) -> Record:
        chunk_index, file_index = divmod(episode_index, FILES_PER_CHUNK)
        return {
            "episode_index": episode_index,
            "tasks": [episode.task],
            "length": episode.frame_count,
            "dataset_from_index": start_index,
            "dataset_to_index": start_index + episode.frame_count,
            "data/chunk_index": chunk_index,
            "data/file_index": file_index,
            f"videos/{VIDEO_KEY}/chunk_index": chunk_index,
            f"videos/{VIDEO_KEY}/file_index": file_index,
            f"videos/{VIDEO_KEY}/from_timestamp": 0.0,
            f"videos/{VIDEO_KEY}/to_timestamp": episode.frame_count / self._fps,
            "meta/episodes/chunk_index": 0,
            "meta/episodes/file_index": 0,
        }

    def _build_info(self, *, frame_count: int, task_count: int) -> Record:
        height, width = self._size
        video_info = {
            "height": height,
            "width": width,
            "codec": "vp9",
            "pix_fmt": "yuv420p",
            "fps": self._fps,
            "channels": 3,
        }
        features: dict[str, Any] = {
            VIDEO_KEY: {
                "dtype": "video",
                "shape": [height, width, 3],
                "names": ["height", "width", "channels"],
                "info": {f"video.{name}": value for name, value in video_info.items()},
            }
        }
        features |= {
            key: {"dtype": "float32", "shape": [len(names)], "names": names} for key, names in FEATURE_NAMES.items()
        }
        features |= {key: {"dtype": dtype, "shape": [1], "names": None} for key, dtype in INDEX_TYPES.items()}
        return {
            "codebase_version": "v3.0",
            "robot_type": f"human_hands_{'fixed' if self._wrist_key == 'fixed_wrist' else 'camera'}_frame",
            "fps": self._fps,
            "total_episodes": self.episode_count,
            "total_frames": frame_count,
            "total_tasks": task_count,
            "chunks_size": FILES_PER_CHUNK,
            "splits": {"train": f"0:{self.episode_count}"},
            "data_path": DATA_PATH,
            "video_path": VIDEO_PATH,
            "features": features,
        }


def _compute_statistics(episodes: Sequence[_Episode]) -> Record:
    """Unknown values are excluded, because they would distort a policy's normalization."""
    features = {key: np.concatenate([episode.features[key] for episode in episodes]) for key in FEATURE_NAMES}
    statistics = {key: _describe_columns(values, get_valid_mask(features, key)) for key, values in features.items()}
    pixels = np.concatenate([episode.pixel_samples for episode in episodes])[:, ::-1] / 255
    pixel_statistics = _describe_columns(pixels, np.ones(pixels.shape, bool))
    statistics[VIDEO_KEY] = {name: [[[value]] for value in values] for name, values in pixel_statistics.items()}
    frame_count = sum(episode.frame_count for episode in episodes)
    return {key: values | {"count": [frame_count]} for key, values in statistics.items()}


def _describe_columns(values: Array, is_valid: Array) -> dict[str, list[Any]]:
    columns = [column[mask] if mask.any() else column for column, mask in zip(values.T, is_valid.T, strict=True)]
    quantiles = np.array([np.quantile(column, list(QUANTILES.values())) for column in columns])
    return {
        "mean": [float(column.mean()) for column in columns],
        "std": [float(column.std()) for column in columns],
        **dict(zip(QUANTILES, quantiles.T.tolist(), strict=True)),
    }
