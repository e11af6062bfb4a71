"""A directory of labeled images, which `hoi train` reads directly."""

import glob
import json
import shutil
from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from hoi_perception.core.array_types import ImageSize
from hoi_perception.errors import InputError
from hoi_perception.io.images import read_image
from hoi_perception.io.labels import LabeledFrame, read_labels, write_labels
from hoi_perception.io.sources.source import SourceOptions
from hoi_perception.jobs.fingerprints import compute_input_identity, format_stream_selector
from hoi_perception.jobs.inputs import JobInput, expand_inputs
from hoi_perception.jobs.output_names import OWNERS_DIRECTORY, OutputNames
from hoi_perception.jobs.progress import show_progress
from hoi_perception.labeling.coco_export import build_coco_documents
from hoi_perception.labeling.coco_import import apply_corrections
from hoi_perception.labeling.pseudo_labels import generate_pseudo_labels
from hoi_perception.pipeline import Pipeline
from hoi_perception.settings import Settings
from hoi_perception.system.atomic import write_atomically
from hoi_perception.system.staging import remove_abandoned_outputs

if TYPE_CHECKING:
    from hoi_perception.labeling.segmenter import Segmenter

IMAGES_DIRECTORY = "images"


class _ImageNames(OutputNames):
    """Here, an input's outputs are its images."""

    def has_outputs(self, stem: str) -> bool:
        return any((self._output_directory / IMAGES_DIRECTORY).glob(f"{glob.escape(stem)}_{'[0-9]' * 6}.jpg"))


class LabelDataset:
    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._images_directory = directory / IMAGES_DIRECTORY
        self._names = _ImageNames(directory, [])
        self.labels_path = directory / "train.jsonl"
        # A directory of its own, so that corrected files that are saved beside the labels are never replaced.
        self.coco_directory = directory / "coco-drafts"
        self.frames: list[LabeledFrame] = []
        if self.labels_path.exists():
            # These two are the evidence of an earlier `hoi label`; either alone may belong to something else.
            if not (self._images_directory.is_dir() and (directory / OWNERS_DIRECTORY).is_dir()):
                raise InputError(f"{self.labels_path}: `hoi label` did not write this file; give another --out")
            self.frames = [frame for frames in read_labels(self.labels_path).values() for frame in frames]
        for written_directory in (directory, self._images_directory, self.coco_directory):
            remove_abandoned_outputs(written_directory)

    def register_inputs(self, arguments: Sequence[str]) -> list[JobInput]:
        """Return the inputs that `arguments` name, without this data set's own files."""
        own_paths = {path.resolve() for path in (self._images_directory, self.coco_directory, self.labels_path)}
        arguments = [
            argument for argument in arguments if not any(map(Path(argument).resolve().is_relative_to, own_paths))
        ]
        if not arguments:
            raise InputError(f"every input is an output in {self._directory}; to label them, give another --out")
        inputs = expand_inputs(arguments, self._directory)
        self._names = _ImageNames(self._directory, [job_input.paths[0] for job_input in inputs if job_input.paths])
        return inputs

    def add_drafts(
        self,
        job_input: JobInput,
        source_options: SourceOptions,
        interval_s: float,
        settings: Settings,
        pipeline: Pipeline,
    ) -> str:
        """Label the input's sampled frames that have no labels yet, and return a summary. Corrections are kept."""
        if not job_input.paths:
            raise InputError(f"{job_input}: record it to a file first")
        source = job_input.open_source(source_options)
        self._images_directory.mkdir(parents=True, exist_ok=True)
        identity = compute_input_identity(job_input.paths)
        # Another camera of the same input has the same frame indices, so it needs its own stem.
        stream_selector = format_stream_selector(source_options.topic, settings.region)
        identity = identity._replace(content=f"{identity.content} {stream_selector}")
        stem = self._names.claim_stem(job_input.paths[0], identity, can_reuse=lambda _: True)
        previous_count = len(self.frames)
        drafts = generate_pseudo_labels(
            pipeline.run_with_frames(source),
            image_prefix=self._images_directory / stem,
            interval_s=interval_s,
            segmenter=self._segmenter,
            labeled_paths={frame.media_path for frame in self.frames},
        )
        try:
            for frame in show_progress(drafts, stem, None, "frame"):
                self.frames.append(frame)
        finally:
            if len(self.frames) > previous_count:
                write_labels(self.labels_path, self.frames)
        summary = f"{job_input}: {len(self.frames) - previous_count} new frame(s)"
        return "; ".join([summary, *job_input.warnings, *source.warnings])

    def import_corrections(self, coco_paths: Sequence[Path]) -> Path:
        """Apply all the files or none, and return the path of the backup of the previous labels."""
        if not self.frames:
            raise InputError(f"{self.labels_path}: no such label file; draft labels into this directory first")
        frames = self.frames
        image_sizes = self._read_image_sizes()
        for path in coco_paths:
            frames = apply_corrections(path, frames, image_sizes)
        self.frames = [self._add_missing_masks(frame) for frame in frames]
        backup_path = self._directory / f"before-{datetime.now():%Y%m%d-%H%M%S-%f}.jsonl"
        shutil.copyfile(self.labels_path, backup_path)
        write_labels(self.labels_path, self.frames)
        return backup_path

    def export_coco(self) -> None:
        self.coco_directory.mkdir(exist_ok=True)
        for filename, document in build_coco_documents(self.frames, self._read_image_sizes()).items():
            with write_atomically(self.coco_directory / filename) as partial_path:
                partial_path.write_text(json.dumps(document))

    @cached_property
    def _segmenter(self) -> Segmenter:
        from hoi_perception.labeling.segmenter import Segmenter  # most imports of corrections need no torch

        return Segmenter()

    def _read_image_sizes(self) -> dict[Path, ImageSize]:
        return {frame.media_path: read_image(frame.media_path).shape[:2] for frame in self.frames}

    def _add_missing_masks(self, frame: LabeledFrame) -> LabeledFrame:
        if all(
            hand.hand_mask and (hand.object_mask or not hand.object_box) for hand in (*frame.hands, *frame.other_hands)
        ):
            return frame
        return self._segmenter.add_missing_masks(read_image(frame.media_path), frame)
