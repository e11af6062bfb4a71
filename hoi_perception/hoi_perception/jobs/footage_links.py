"""Records where each result's footage is, so that clips and exports can read it again."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from hoi_perception.system.atomic import write_atomically

# In the output directory: one file for each stem. Unlike the other records, these hold absolute paths.
LINKS_DIRECTORY = ".footage"


@dataclass(frozen=True)
class FootageLink:
    """The field names are the stored keys."""

    paths: list[str]
    content_digest: str  # InputIdentity.content
    fps: float
    topic: str | None

    @classmethod
    def read(cls, output_directory: Path, stem: str) -> Self | None:
        """Return None if the link is missing or damaged."""
        try:
            return cls(**json.loads((output_directory / LINKS_DIRECTORY / stem).read_bytes()))
        except FileNotFoundError, TypeError, ValueError:
            return None

    def write(self, output_directory: Path, stem: str) -> None:
        (output_directory / LINKS_DIRECTORY).mkdir(exist_ok=True)
        with write_atomically(output_directory / LINKS_DIRECTORY / stem) as partial_path:
            partial_path.write_text(json.dumps(asdict(self)))  # orjson rejects file names that are not UTF-8
