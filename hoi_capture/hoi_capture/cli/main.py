"""The entry point of the hoi-capture command."""

from collections.abc import Sequence

from hoi_capture.cli import cube, record, samples
from hoi_perception.cli.main import run_program


def main(arguments: Sequence[str] | None = None) -> int:
    summary = "Record labeled grasps with two or more webcams and a printed marker cube."
    return run_program("hoi-capture", summary, (cube, record, samples), arguments)
