"""Runs one input at a time through the pipeline into its outputs."""

import itertools
import time
from collections import defaultdict
from collections.abc import Collection, Generator, Iterable, Sequence
from contextlib import ExitStack, closing, nullcontext, suppress
from dataclasses import replace
from datetime import datetime
from functools import cache
from pathlib import Path

from hoi_perception.core.timing import EPSILON_S
from hoi_perception.errors import InputError
from hoi_perception.hands import Frame, FrameResult
from hoi_perception.io.images import OVERLAY_IMAGE_SUFFIX
from hoi_perception.io.sources.source import FrameSource, SourceOptions
from hoi_perception.jobs.fingerprints import (
    compute_code_fingerprint,
    compute_fingerprint,
    compute_input_identity,
    format_stream_selector,
    list_input_files,
)
from hoi_perception.jobs.footage_links import FootageLink
from hoi_perception.jobs.inputs import JobInput
from hoi_perception.jobs.job_statistics import JobStatistics
from hoi_perception.jobs.output_names import (
    BAG_SUFFIX,
    JSONL_SUFFIX,
    OVERLAY_VIDEO_SUFFIX,
    REPORT_SUFFIX,
    SEGMENTS_SUFFIX,
    normalize_path,
)
from hoi_perception.jobs.output_writers import OutputOptions, OutputWriters
from hoi_perception.jobs.progress import show_progress
from hoi_perception.jobs.result_store import JobKey, ResultStore
from hoi_perception.jobs.resumption import ResumePoint, open_journal
from hoi_perception.pipeline import Pipeline
from hoi_perception.settings import Settings
from hoi_perception.system.signals import capture_stop_signals
from hoi_perception.system.staging import create_staging_directory, remove_abandoned_outputs


@cache
def _load_pipeline(settings: Settings, weights_fingerprint: str) -> Pipeline:
    """Cached for each process, because a JobRunner is pickled for its workers and a Pipeline cannot be."""
    return Pipeline(settings)


class JobRunner:
    def __init__(
        self,
        output_directory: Path,
        inputs: Sequence[JobInput],
        *,
        output_options: OutputOptions,
        settings: Settings,
        source_options: SourceOptions,
        force: bool,
    ) -> None:
        paths_by_directory: defaultdict[Path, list[Path]] = defaultdict(list)
        for job_input in inputs:
            paths_by_directory[job_input.subdirectory or Path()] += job_input.paths[:1]
        self._stores = {
            subdirectory: ResultStore(output_directory / subdirectory, paths)
            for subdirectory, paths in paths_by_directory.items()
        }
        self._output_options = output_options
        self._settings = settings
        self._source_options = source_options
        self._force = force
        self._weights_fingerprint = compute_fingerprint(sorted(settings.weights_directory.rglob("*.onnx")))
        self._code_fingerprint = compute_code_fingerprint()
        _load_pipeline(settings, self._weights_fingerprint)  # invalid weights are one error, not one for each input

    def remove_abandoned_outputs(self) -> None:
        for store in self._stores.values():
            remove_abandoned_outputs(store.directory)

    def reserve_stems(self, inputs: Sequence[JobInput]) -> None:
        """Claim the stems in order, so that parallel workers name their outputs as a single process would."""
        for job_input in inputs:
            with suppress(OSError):  # the input's job reports it
                key = self._create_key(job_input)
                store = self._get_store(job_input)
                if not store.read_markers(key):
                    store.claim_stem(key)

    def process_input(self, job_input: JobInput) -> str:
        """Write one input's outputs and return a one-line summary.

        Raises:
            InputError: The input is unreadable. If only a part is, the results of the rest are written first.
            OSError: An output cannot be written. No earlier result has been changed.
        """
        key = self._create_key(job_input)
        fingerprint = compute_fingerprint(
            list_input_files(job_input.paths),
            self._weights_fingerprint,
            self._code_fingerprint,
            self._settings,
            self._source_options,
            self._output_options.masks,
        )
        store = self._get_store(job_input)
        if not self._force and (summary := self._describe_finished_job(store, key, fingerprint)):
            return summary
        source = job_input.open_source(self._source_options)
        if source.is_live:
            key = replace(key, clock_origin_s=time.time())
        stem = store.claim_stem(key)
        # An earlier overlay, report or bag is written again: keeping it would mix two runs, and deleting it loses it.
        options = _include_outputs(self._output_options, store.names.list_outputs(stem))
        # An unfinished MP4 or bag has no index, so it cannot be continued.
        is_resumable = not (source.is_live or source.is_still or options.overlay or options.bag)
        with (
            open_journal(store.directory, key, fingerprint, discard=self._force)
            if is_resumable
            else nullcontext() as journal,
            create_staging_directory(store.directory) as staging_directory,
            OutputWriters(
                staging_directory, store.directory, stem, options, self._settings.contact_threshold
            ) as writers,
        ):
            resume_point = journal.resume_point if journal else None
            if resume_point and not options.report:  # only the report needs the images of the stored results
                source = job_input.open_source(replace(self._source_options, start_s=resume_point.time_s - EPSILON_S))
            writers.open_files(source, journal.path if journal else None)
            statistics = JobStatistics()
            if journal and resume_point:
                _restore_results(journal.path, source, writers, statistics)
            read_error = self._write_results(
                source,
                writers,
                statistics,
                stem,
                resume_point,
                needs_frames=options.overlay or options.report or options.bag,
            )
            writers.close_files()
            stem = store.publish_outputs(
                key, writers.staged_paths, fingerprint, statistics.frame_count, is_complete=read_error is None
            )
        self._link_footage(job_input, key, stem)
        path = store.get_jsonl_path(stem)
        warnings = [
            *job_input.warnings,
            *source.warnings,
            *statistics.get_warnings(),
            *_describe_stem(store, key, stem),
        ]
        if resume_point:
            warnings.insert(0, f"resumed at {resume_point.time_s:.1f} s")
        if len(job_input.paths) > 1:
            warnings.insert(0, f"read {job_input.paths[0].name} to {job_input.paths[-1].name} as one recording")
        if read_error:
            outcome = f"the results of its {statistics.frame_count} readable frame(s) are in {path}"
            raise type(read_error)("; ".join([str(read_error), outcome, *warnings]))
        return "; ".join(
            [f"{path}: {statistics.frame_count} frame(s), {len(writers.segments)} interaction(s)", *warnings]
        )

    def _get_store(self, job_input: JobInput) -> ResultStore:
        return self._stores[job_input.subdirectory or Path()]

    def _link_footage(self, job_input: JobInput, key: JobKey, stem: str) -> None:
        if job_input.paths:
            link = FootageLink(
                paths=[str(normalize_path(path)) for path in job_input.paths],
                content_digest=key.identity.content,
                fps=self._source_options.fps,
                topic=self._source_options.topic,
            )
            link.write(self._get_store(job_input).directory, stem)

    def _create_key(self, job_input: JobInput) -> JobKey:
        # A camera's footage cannot be processed again, so each recording has its own name.
        paths = job_input.paths or (Path(f"camera{job_input.camera_index}_{datetime.now():%Y%m%d_%H%M%S}"),)
        return JobKey(
            input_path=paths[0],
            identity=compute_input_identity(paths),
            stream_selector=format_stream_selector(self._source_options.topic, self._settings.region),
            start_s=self._source_options.start_s,
            end_s=self._source_options.end_s,
            source=job_input.source,
        )

    def _describe_finished_job(self, store: ResultStore, key: JobKey, fingerprint: str) -> str | None:
        """Return a summary if an identical job has completed and all the requested outputs still exist."""
        for stem, marker in store.read_markers(key).items():
            outputs = store.names.list_outputs(stem)
            stored_options = _include_outputs(OutputOptions(masks=self._output_options.masks), outputs)
            if (
                marker.is_complete
                and marker.job_fingerprint == fingerprint
                and outputs.keys() >= {JSONL_SUFFIX, SEGMENTS_SUFFIX}
                and _include_outputs(self._output_options, outputs) == stored_options
            ):
                warnings = (
                    f"{path.name} was modified since, and is kept" for path in marker.find_modified_outputs(outputs)
                )
                summary = f"{store.get_jsonl_path(stem)}: finished before, with the same input and options"
                return "; ".join([summary, *warnings])
        return None

    def _write_results(
        self,
        source: FrameSource,
        writers: OutputWriters,
        statistics: JobStatistics,
        stem: str,
        resume_point: ResumePoint | None,
        *,
        needs_frames: bool,
    ) -> InputError | None:
        """Process the remaining frames of `source`, and return the read error, if any, that followed the last."""
        pipeline = _load_pipeline(self._settings, self._weights_fingerprint)
        frame_count = None if resume_point else source.frame_count
        try:
            with closing(_generate_results(pipeline, source, needs_frames=needs_frames)) as results:
                for new_result, frame in show_progress(results, stem, frame_count, "frame"):
                    result = resume_point.offset_ids(new_result) if resume_point else new_result
                    writers.write_result(result, frame)
                    statistics.add_result(result)
        except InputError as error:
            if not statistics.frame_count:
                raise
            return error
        return None


def _describe_stem(store: ResultStore, key: JobKey, stem: str) -> list[str]:
    preferred_stem = store.names.get_preferred_stem(key.input_path)
    if stem == preferred_stem or not store.names.list_outputs(preferred_stem):
        return []
    return [f"kept {preferred_stem}.*, which this run would not reproduce"]


def _restore_results(
    journal_path: Path, source: FrameSource, writers: OutputWriters, statistics: JobStatistics
) -> None:
    """Account for the stored results, and advance `source` past their frames."""
    from hoi_perception.io.stored_results import read_results

    frames = iter(source)
    frame = next(frames)
    for result in read_results(journal_path):
        while frame.index < result.index:
            frame = next(frames)
        writers.add_to_summaries(replace(result, size=(frame.image.shape[0], frame.image.shape[1])), frame.image)
        statistics.add_result(result)


def _generate_results(
    pipeline: Pipeline, source: FrameSource, *, needs_frames: bool
) -> Generator[tuple[FrameResult, Frame | None]]:
    with ExitStack() as stack:
        frames: Iterable[Frame] = source
        if source.is_live:  # Ctrl-C is the normal end of a camera recording, so it keeps the results
            stop_requested = stack.enter_context(capture_stop_signals())
            frames = itertools.takewhile(lambda _: not stop_requested.is_set(), source)
        if needs_frames:
            for frame, result in pipeline.run_with_frames(frames, causal=source.is_live):
                yield result, frame
        else:  # without the images, which would stay in memory until their delayed results arrive
            for result in pipeline.run(frames, causal=source.is_live):
                yield result, None


def _include_outputs(options: OutputOptions, suffixes: Collection[str]) -> OutputOptions:
    """Return `options` with the outputs of `suffixes` enabled as well."""
    return replace(
        options,
        overlay=options.overlay or OVERLAY_VIDEO_SUFFIX in suffixes or OVERLAY_IMAGE_SUFFIX in suffixes,
        report=options.report or REPORT_SUFFIX in suffixes,
        bag=options.bag or BAG_SUFFIX in suffixes,
    )
