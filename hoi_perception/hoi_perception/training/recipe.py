"""What to train, on which data, and for how long. config/recipe.yaml is an example of the file."""

import math
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from hoi_perception.errors import InputError, collapse_whitespace

WARM_UP_STEPS = 150
RENDERED = "rendered"  # the set that training draws itself


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch_size: int
    learning_rate: float
    weight_decay: float = 0.05

    def rate(self, step: int) -> float:
        return self.learning_rate * min((step + 1) / WARM_UP_STEPS, 1) * (1 + math.cos(math.pi * step / self.steps)) / 2


SCHEDULES = {
    "localiser": Schedule(steps=9000, batch_size=32, learning_rate=3e-3),
    "hand": Schedule(steps=20000, batch_size=32, learning_rate=3e-3),
    "hand_model": Schedule(steps=12000, batch_size=1, learning_rate=2e-3, weight_decay=0.01),
}


@dataclass(frozen=True)
class Round:
    """One run of the loop. A network's second round goes on from its first."""

    network: str
    schedule: Schedule
    sets: dict[str, float] = field(default_factory=dict)  # label files and their shares; empty: the data as given


@dataclass(frozen=True)
class Variant:
    """The parts of the method that the experiments take away or replace."""

    pose_cue: bool = True
    grm_stages: int = 3
    vgg_classifier: bool = False
    localiser_size: int = 288


def _positive(name: str, value: Any, kind: type) -> Any:
    if not 0 < float(value) < math.inf or float(value) != kind(value):
        raise ValueError(f"{name} must be a{' whole' * (kind is int)} number above 0, got {value!r}")
    return kind(value)


def _round(network: str, sets: dict[str, Any] | None = None, **numbers: Any) -> Round:
    if network not in SCHEDULES:
        raise ValueError(f"network is {network!r}, expected one of {', '.join(SCHEDULES)}")
    usual = SCHEDULES[network]
    if unknown := numbers.keys() - vars(usual).keys():
        raise ValueError(f"{min(unknown)} is unknown, expected network, sets, {', '.join(vars(usual))}")
    changes = {name: _positive(name, value, type(vars(usual)[name])) for name, value in numbers.items()}
    shares = {str(name): _positive(name, share, float) for name, share in dict(sets or {}).items()}
    return Round(network, replace(usual, **changes), shares)


def read_recipe(path: Path) -> list[Round]:
    import yaml

    try:
        rounds = yaml.safe_load(path.read_bytes())
        if not rounds or not isinstance(rounds, list) or not all("network" in entry for entry in rounds):
            raise ValueError("expected a list of rounds, each with a network")
        return [_round(**entry) for entry in rounds]
    except (TypeError, ValueError, yaml.YAMLError) as error:
        raise InputError(f"{path}: {collapse_whitespace(error)}") from error
