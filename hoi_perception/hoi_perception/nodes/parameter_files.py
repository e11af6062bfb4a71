"""Finds the mistakes in a ROS parameter file that ROS ignores or reports with a traceback. Importable without ROS."""

import difflib
import itertools
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path, PurePosixPath

import yaml

from hoi_perception.errors import InputError, add_error_context, collapse_whitespace

PARAMETERS_KEY = "ros__parameters"
TYPO_SIMILARITY = 0.85  # "mirror" is a typo of "mirrored"; a driver's "device_id" is not one of "device"


def find_unknown_parameters(names: Iterable[str], known_names: Collection[str]) -> list[str]:
    """Return the names that may belong to other nodes of a shared file. Raise InputError for probable typos."""
    # rclpy declares qos_overrides when it creates a publisher or a subscription.
    unknown_names = [name for name in names if name not in known_names and not name.startswith("qos_overrides")]
    typos = [
        f"unknown parameter {name!r}; did you mean {matches[0]!r}?"
        for name in unknown_names
        if (matches := difflib.get_close_matches(name, known_names, n=1, cutoff=TYPO_SIMILARITY))
    ]
    if typos:
        raise InputError(" ".join(typos))
    return unknown_names


def read_parameter_sections(path: Path) -> dict[str, list[str]]:
    """Return each section's node name pattern, such as /** or /wearable/pose_tracker, with its parameter names."""
    with add_error_context(path):
        try:
            document = yaml.safe_load(path.read_bytes())
        except yaml.YAMLError as error:
            raise InputError(f"invalid YAML: {collapse_whitespace(error)}") from error
        return dict(_flatten_sections(document or {}, PurePosixPath("/")))


def _flatten_sections(value: object, pattern: PurePosixPath) -> Iterator[tuple[str, list[str]]]:
    if not isinstance(value, dict):
        name = repr(pattern.name) if pattern.name else "the content"
        raise InputError(
            f"{name} is outside a node's section; expected the keys '/**:' and '{PARAMETERS_KEY}:' above it"
        )
    for key, child in value.items():
        if key != PARAMETERS_KEY:
            yield from _flatten_sections(child, pattern / str(key).lstrip("/"))
        elif pattern.name and isinstance(child, dict):
            yield str(pattern), [str(name) for name in child]
        else:
            raise InputError(f"{PARAMETERS_KEY} needs a node name such as '/**:' above it, and parameters below it")


def matches_node(pattern: str, node_name: str) -> bool:
    """Return whether a section applies to the fully qualified `node_name`."""
    return PurePosixPath(node_name).full_match(pattern)


def validate_parameter_file(path: Path, node_names: Collection[str], known_names: Collection[str]) -> None:
    """Raise InputError if the file is malformed, has a typo of `known_names`, or applies to none of `node_names`."""
    sections = read_parameter_sections(path)
    used_patterns = [pattern for pattern in sections if any(matches_node(pattern, name) for name in node_names)]
    with add_error_context(path):
        if sections and not used_patterns:
            raise InputError(f"section {', '.join(sections)} applies to none of the nodes {', '.join(node_names)}")
        find_unknown_parameters([name for pattern in used_patterns for name in sections[pattern]], known_names)


def get_parameter_files(arguments: Iterable[str]) -> list[Path]:
    return [Path(value) for option, value in itertools.pairwise(arguments) if option == "--params-file"]
