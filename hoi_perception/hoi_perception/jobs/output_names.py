"""Chooses output stems, so that no input's outputs replace another's, in this run or a later one."""

import itertools
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from hoi_perception.io.images import OVERLAY_IMAGE_SUFFIX
from hoi_perception.jobs.fingerprints import InputIdentity
from hoi_perception.system.atomic import write_atomically

OWNERS_DIRECTORY = ".sources"  # in the output directory: one file for each stem, with the identity of its input
JSONL_SUFFIX = ".jsonl"
SEGMENTS_SUFFIX = ".segments.csv"
OVERLAY_VIDEO_SUFFIX = ".overlay.mp4"
REPORT_SUFFIX = ".report.html"
BAG_SUFFIX = ".rosbag2"
CLIPS_SUFFIX = ".clips"
ARCHIVE_DIRECTORY = ".archive"  # in the output directory: the settings and caches of the tables
GENERATED_DIRECTORY = Path(ARCHIVE_DIRECTORY, "digests")  # one file for each table and page
CORRECTIONS_FILENAME = "corrections.json"
# In the order of publication: the JSON Lines file appears last.
OUTPUT_SUFFIXES = (BAG_SUFFIX, REPORT_SUFFIX, OVERLAY_IMAGE_SUFFIX, OVERLAY_VIDEO_SUFFIX, SEGMENTS_SUFFIX, JSONL_SUFFIX)
UNNUMBERED_STEM_COUNT = 4  # at most: plain, preferred, with a range label, and qualified by the parent directory
MAX_STEM_BYTES = 255 - len(SEGMENTS_SUFFIX)  # file systems limit a name to 255 bytes


class OutputNames:
    """The stems of one output directory. `input_paths` holds the first path of every input of this run."""

    def __init__(self, output_directory: Path, input_paths: Sequence[Path]) -> None:
        self._output_directory = output_directory
        self._stem_counts = Counter(map(_get_input_stem, set(map(normalize_path, input_paths))))

    def get_preferred_stem(self, input_path: Path) -> str:
        return next(self._generate_stems(input_path, ""))

    def claim_stem(
        self, input_path: Path, identity: InputIdentity, can_reuse: Callable[[str], bool], range_label: str = ""
    ) -> str:
        """Return the first stem that is unused, or that belongs to `identity` and passes `can_reuse`.

        If the preferred stem is taken, `range_label` is appended first, to tell apart time ranges of one input.
        """
        (self._output_directory / OWNERS_DIRECTORY).mkdir(parents=True, exist_ok=True)
        stems = self._generate_stems(input_path, range_label)
        return next(stem for stem in stems if self._try_claim_stem(stem, identity, can_reuse))

    def find_stems(self, input_path: Path, range_label: str = "") -> dict[str, InputIdentity]:
        """Return the claimed stems that `input_path` may have been given, with their owners, in order of preference."""
        owners = {}
        plain_stem = _join_stem(_get_input_stem(input_path), "")
        stems = itertools.chain([plain_stem], self._generate_stems(input_path, range_label))
        for index, stem in enumerate(stems):
            if owner := self._read_owner(stem):
                owners[stem] = owner
            elif index >= UNNUMBERED_STEM_COUNT and not self.has_outputs(stem):  # numbered stems are claimed in order
                break
        return owners

    def list_outputs(self, stem: str) -> dict[str, Path]:
        """Return the outputs that exist under `stem`, by suffix."""
        paths = {suffix: self._output_directory / f"{stem}{suffix}" for suffix in OUTPUT_SUFFIXES}
        return {suffix: path for suffix, path in paths.items() if os.path.lexists(path)}

    def has_outputs(self, stem: str) -> bool:
        return bool(self.list_outputs(stem))

    def _generate_stems(self, input_path: Path, range_label: str) -> Iterator[str]:
        stem = _get_input_stem(input_path)
        qualified_stem = f"{normalize_path(input_path).parent.name}_{stem}"
        preferred_stem = stem if self._stem_counts[stem] <= 1 else qualified_stem
        yield _join_stem(preferred_stem, "")
        if range_label:
            yield _join_stem(preferred_stem, f"_{range_label}")
        yield _join_stem(qualified_stem, "")
        yield from (_join_stem(qualified_stem, f"_{number}") for number in itertools.count(2))

    def _read_owner(self, stem: str) -> InputIdentity | None:
        try:
            text = (self._output_directory / OWNERS_DIRECTORY / stem).read_text("ascii", "replace")
        except FileNotFoundError:
            return None
        location, _, content = text.partition("\n")  # older versions recorded no content
        return InputIdentity(location, content)

    def _try_claim_stem(self, stem: str, identity: InputIdentity, can_reuse: Callable[[str], bool]) -> bool:
        owner_path = self._output_directory / OWNERS_DIRECTORY / stem
        owner = self._read_owner(stem)
        if owner is None:
            if self.has_outputs(stem):
                return False
            try:
                with owner_path.open("x") as file:  # exclusive, so that concurrent runs cannot both claim the stem
                    file.write("\n".join(identity))
            except FileExistsError:
                return False
            return True
        if owner.location != identity.location:
            return False
        if self.has_outputs(stem) and (owner.content not in ("", identity.content) or not can_reuse(stem)):
            return False
        if owner != identity:
            with write_atomically(owner_path) as partial_path:
                partial_path.write_text("\n".join(identity))
        return True


def _get_input_stem(input_path: Path) -> str:
    input_path = normalize_path(input_path)
    return input_path.name if input_path.is_dir() else input_path.stem


def is_generated_output(path: Path, output_directory: Path) -> bool:
    """Return whether `path` is an output that an earlier run wrote to `output_directory`, or lies inside one."""
    if not path.resolve().is_relative_to(output_directory.resolve()):
        return False
    directory = output_directory
    for name in path.resolve().relative_to(output_directory.resolve()).parts:
        stems = (name.removesuffix(suffix) for suffix in (*OUTPUT_SUFFIXES, CLIPS_SUFFIX) if name.endswith(suffix))
        records = (directory / GENERATED_DIRECTORY / name, *(directory / OWNERS_DIRECTORY / stem for stem in stems))
        if name == CORRECTIONS_FILENAME or any(record.is_file() for record in records):
            return True
        directory /= name
    return False


def normalize_path(path: Path) -> Path:
    """Expand `.` and `..`, but keep a symbolic link's own name, which is the one that the user knows."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def _join_stem(prefix: str, suffix: str) -> str:
    """Concatenate, with `prefix` truncated at a character boundary to fit MAX_STEM_BYTES."""
    while len(os.fsencode(prefix + suffix)) > MAX_STEM_BYTES:
        prefix = prefix[:-1]
    return prefix + suffix
