import pytest

from hoi_perception.errors import InputError
from hoi_perception.training.recipe import DEFAULT_SCHEDULES
from hoi_perception.training.recipe_file import read_recipe
from support.cli import REPOSITORY_ROOT


def test_read_recipe_gpu_recipe_trains_every_network():
    recipe = read_recipe(REPOSITORY_ROOT / "config/recipe-gpu.yaml")
    assert {phase.network for phase in recipe.phases} == DEFAULT_SCHEDULES.keys()


def test_read_recipe_shipped_recipe_trains_image_networks():
    recipe = read_recipe(REPOSITORY_ROOT / "config/recipe.yaml")
    assert [phase.network for phase in recipe.phases] == ["localiser", "hand"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_read_recipe_list_of_phases_overrides_defaults(tmp_path, encoding):
    (tmp_path / "recipe.yaml").write_text("- {network: hand, learning_rate: 1e-3, sets: {a: 2}}", encoding)
    (phase,) = read_recipe(tmp_path / "recipe.yaml").phases
    assert (phase.schedule.learning_rate, phase.schedule.steps, phase.sets) == (0.001, 20000, {"a": 2})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "got `null`"),
        ("[]", "length >= 1"),
        ("- {network: foot}", "Invalid enum value 'foot'"),
        ("- {network: hand, step: 3}", "unknown field `step`"),
        ("- {network: hand, steps: 2.5}", r"Expected `int.*steps"),
        ("- {network: hand, sets: {a: 0}}", r"> 0.*sets"),
        ("- {network: hand, teacher: localiser}", "Invalid enum value 'localiser'"),
        ("- {network: [", "recipe.yaml: while parsing"),
    ],
)
def test_read_recipe_invalid_file_names_cause(tmp_path, text, message):
    (tmp_path / "recipe.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_recipe(tmp_path / "recipe.yaml")
