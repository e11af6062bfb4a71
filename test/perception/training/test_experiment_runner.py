import pytest

from hoi_perception.settings import SHIPPED_WEIGHTS
from support.cli import run_cli

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def output_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("experiments")


@pytest.fixture(scope="module")
def table(data_directory, output_directory):
    """The rows that the second of two runs prints, by experiment name."""
    for names in (["one-stage"], ["no-filter", "scenes"]):
        run = run_cli("experiment", data_directory, *names, "--out", output_directory, "--steps", 1, "--no-teacher")
        assert run.returncode == 0, run.stderr
    rows = (line[2:-2].split(" | ") for line in run.stdout.splitlines())
    return {name: cells for name, *cells in rows}


def test_experiment_table_includes_earlier_runs(table):
    assert {"one-stage", "no-filter", "seen, clear", "unseen, cluttered"} < table.keys()


def test_experiment_shipped_weights_find_every_hand(table):
    assert table["no-filter"][0] == "1.00"


@pytest.mark.usefixtures("table")
def test_experiment_one_stage_exports_smaller_graph(output_directory):
    size = (output_directory / "one-stage/grasp.onnx").stat().st_size
    assert size < (SHIPPED_WEIGHTS / "grasp.onnx").stat().st_size / 2
