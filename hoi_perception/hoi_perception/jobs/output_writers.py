"""Writes one job's outputs to its staging directory."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import TracebackType
from typing import Self

from hoi_perception.core.array_types import Image
from hoi_perception.hands import Frame, FrameResult, Segment
from hoi_perception.io.images import OVERLAY_IMAGE_SUFFIX
from hoi_perception.io.sources.source import FrameSource
from hoi_perception.io.writers.image import write_image
from hoi_perception.io.writers.jsonl import open_jsonl_writer, write_segments
from hoi_perception.jobs.output_names import (
    BAG_SUFFIX,
    JSONL_SUFFIX,
    OVERLAY_VIDEO_SUFFIX,
    REPORT_SUFFIX,
    SEGMENTS_SUFFIX,
)
from hoi_perception.system.atomic import name_write_errors
from hoi_perception.visualization.overlay import draw_overlay
from hoi_perception.visualization.report import HtmlReport


@dataclass(frozen=True)
class OutputOptions:
    """The optional outputs."""

    masks: bool = False
    overlay: bool = False
    report: bool = False
    bag: bool = False


class OutputWriters:
    """A context manager. A failed write raises an OSError that names the file in `output_directory`."""

    def __init__(
        self,
        staging_directory: Path,
        output_directory: Path,
        stem: str,
        options: OutputOptions,
        contact_threshold: float,
    ) -> None:
        self._staging_directory = staging_directory
        self._output_directory = output_directory
        self._stem = stem
        self._options = options
        self._report = HtmlReport(stem, contact_threshold) if options.report else None
        self._open_files: dict[str, ExitStack] = {}  # by suffix
        self._write_functions: dict[str, Callable[..., object]] = {}  # by suffix
        self.staged_paths: dict[str, Path] = {}  # by suffix
        self.segments: list[Segment] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, error_type: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        for stack in self._open_files.values():
            with suppress(OSError):  # files are still open only after a failure, which is the error to report
                stack.__exit__(error_type, error, traceback)

    def open_files(self, source: FrameSource, journal_path: Path | None) -> None:
        """With `journal_path`, the JSON Lines are appended to that file."""
        if journal_path:
            self.staged_paths[JSONL_SUFFIX] = journal_path
        self._open_file(JSONL_SUFFIX, partial(open_jsonl_writer, include_masks=self._options.masks))
        if self._options.overlay and not source.is_still:
            from hoi_perception.io.writers.video import open_video_writer  # PyAV is slow to import

            open_writer = partial(open_video_writer, fps=source.fps, sample_aspect_ratio=source.sample_aspect_ratio)
            self._open_file(OVERLAY_VIDEO_SUFFIX, open_writer)
        if self._options.bag:
            from hoi_perception.io.writers.rosbag import open_bag_writer  # rosbags is slow to import

            self._open_file(BAG_SUFFIX, open_bag_writer)

    def write_result(self, result: FrameResult, frame: Frame | None) -> None:
        """`frame` is needed only for an overlay, a report or a bag."""
        image = frame.image if frame else None
        self._append_to_file(JSONL_SUFFIX, result)
        self.add_to_summaries(result, image)
        overlay = draw_overlay(image, result) if self._options.overlay and image is not None else None
        if OVERLAY_VIDEO_SUFFIX in self._open_files:
            self._append_to_file(OVERLAY_VIDEO_SUFFIX, overlay, result.time_s)
        elif overlay is not None:
            with self._stage_file(OVERLAY_IMAGE_SUFFIX) as path:
                write_image(path, overlay)
        if self._options.bag:
            self._append_to_file(BAG_SUFFIX, result, overlay, frame.camera if frame else None)

    def add_to_summaries(self, result: FrameResult, image: Image | None) -> None:
        """Add a result to the segments and the report. A resumed job does only this for its stored results."""
        self.segments += (event.segment for event in result.events if event.kind == "end")
        if self._report and image is not None:
            self._report.add_result(result, image)

    def close_files(self) -> None:
        """Complete every output."""
        for suffix in list(self._open_files):
            with self._stage_file(suffix):
                self._open_files.pop(suffix).close()
        with self._stage_file(SEGMENTS_SUFFIX) as path:
            write_segments(path, self.segments)
        if self._report:
            with self._stage_file(REPORT_SUFFIX) as path:
                path.write_text(self._report.render_page(), "utf-8", "replace")

    @contextmanager
    def _stage_file(self, suffix: str) -> Iterator[Path]:
        if suffix not in self.staged_paths:
            # A bag's metadata stores its file name, which must therefore be UTF-8.
            stem = self._stem.encode("utf-8", "ignore").decode() if suffix == BAG_SUFFIX else ""
            self.staged_paths[suffix] = self._staging_directory / f"{stem or 'output'}{suffix}"
        with name_write_errors(f"{self._output_directory / self._stem}{suffix}"):
            yield self.staged_paths[suffix]

    def _open_file(
        self, suffix: str, open_writer: Callable[[Path], AbstractContextManager[Callable[..., object]]]
    ) -> None:
        self._open_files[suffix] = ExitStack()
        with self._stage_file(suffix) as path:
            self._write_functions[suffix] = self._open_files[suffix].enter_context(open_writer(path))

    def _append_to_file(self, suffix: str, *arguments: object) -> None:
        with self._stage_file(suffix):
            self._write_functions[suffix](*arguments)
