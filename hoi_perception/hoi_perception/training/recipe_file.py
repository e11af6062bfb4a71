"""Reads recipe files. config/recipe.yaml is an example."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import msgspec

from hoi_perception.errors import InputError, collapse_whitespace
from hoi_perception.training.recipe import (
    DEFAULT_SCHEDULES,
    DEFAULT_SET,
    NetworkName,
    Recipe,
    TeacherName,
    TrainingPhase,
)

type PositiveInt = Annotated[int, msgspec.Meta(gt=0)]
type PositiveFloat = Annotated[float, msgspec.Meta(gt=0, lt=1e9)]


class _PhaseEntry(msgspec.Struct, forbid_unknown_fields=True):
    network: NetworkName
    sets: dict[str, PositiveFloat] | None = None
    teacher: TeacherName | None = None
    steps: PositiveInt | None = None
    batch_size: PositiveInt | None = None
    learning_rate: PositiveFloat | None = None
    weight_decay: PositiveFloat | None = None

    def to_phase(self) -> TrainingPhase:
        default = DEFAULT_SCHEDULES[self.network]
        overrides = {name: value for name in vars(default) if (value := getattr(self, name)) is not None}
        return TrainingPhase(
            network=self.network,
            schedule=replace(default, **overrides),
            sets=self.sets or {DEFAULT_SET: 1.0},
            teacher=self.teacher,
        )


type _PhaseEntries = Annotated[list[_PhaseEntry], msgspec.Meta(min_length=1)]


class _RecipeFile(msgspec.Struct, forbid_unknown_fields=True):
    phases: _PhaseEntries
    calibration: list[str] = []


def read_recipe(path: Path) -> Recipe:
    """Read a YAML list of phases, or a mapping with `phases` and `calibration`."""
    try:
        # Not strict, because YAML reads `3e-3` as a string.
        content = msgspec.yaml.decode(path.read_bytes(), type=_PhaseEntries | _RecipeFile, strict=False)
    except msgspec.DecodeError as error:
        raise InputError(f"{path}: {collapse_whitespace(error)}") from error
    if isinstance(content, list):
        content = _RecipeFile(content)
    return Recipe([entry.to_phase() for entry in content.phases], content.calibration)
