"""Digests that identify an input's footage, and that detect changes to inputs, weights and code."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from hoi_perception.io.images import list_images
from hoi_perception.io.sources.bag_paths import is_bag
from hoi_perception.settings import parse_region

PACKAGE_DIRECTORY = Path(__file__).parents[1]
SAMPLE_COUNT = 8  # blocks of a file, and files of a directory
SAMPLE_BYTES = 16 << 10


class InputIdentity(NamedTuple):
    """Digests, so that an output directory can be shared without the paths of the machine that wrote it."""

    location: str
    content: str


def compute_input_identity(paths: Sequence[Path]) -> InputIdentity:
    """Identify a recording by its first path and its content.

    The content is sampled, because reading an archive twice would be slow. Modification times are excluded: copying
    changes them, and cameras without a clock repeat them.
    """
    files = list_input_files(paths)
    sizes = [(file.name, file.stat().st_size) for file in files]
    content = hashlib.sha256(repr(sizes).encode())
    for file_index in _get_sample_positions(len(files) - 1) if files else ():
        with files[file_index].open("rb") as file:
            for offset in _get_sample_positions(max(file.seek(0, os.SEEK_END) - SAMPLE_BYTES, 0)):
                file.seek(offset)
                content.update(file.read(SAMPLE_BYTES))
    if not files:  # a pipe or a device delivers other footage each time
        content.update(os.urandom(16))
    return InputIdentity(hashlib.sha256(os.fsencode(paths[0].resolve())).hexdigest(), content.hexdigest())


def format_stream_selector(topic: str | None, region: str) -> str:
    """Return an ASCII key for one camera within an input: a bag's topic, and a region of the image."""
    return ascii(((topic or "").strip("/"), parse_region(region)))


def list_input_files(paths: Iterable[Path]) -> list[Path]:
    """Return the regular files that hold the footage of `paths`."""
    files: list[Path] = []
    for path in paths:
        if not path.is_dir():
            files.append(path)
        elif is_bag(path):
            files += sorted(filter(is_bag, path.glob("[!.]*")))
        else:
            files += list_images(path)
    return [file for file in files if file.is_file()]


def compute_fingerprint(files: Iterable[Path], *values: object) -> str:
    """Return a digest of `values`, and of each file's name, size and modification time."""
    states = [(file.name, (status := file.stat()).st_size, status.st_mtime_ns) for file in files if file.is_file()]
    return hashlib.sha256(repr((states, values)).encode()).hexdigest()


def compute_code_fingerprint() -> str:
    """Return a digest that changes with any source file of the package, at any depth."""
    return compute_fingerprint(sorted(path for path in PACKAGE_DIRECTORY.rglob("*") if path.suffix in (".py", ".html")))


def _get_sample_positions(last_position: int) -> list[int]:
    """Return up to SAMPLE_COUNT evenly spaced integers from 0 to `last_position`."""
    return sorted({index * last_position // (SAMPLE_COUNT - 1) for index in range(SAMPLE_COUNT)})
