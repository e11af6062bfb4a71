import shutil
import subprocess
import sys

import pytest
import torch

from hoi_perception.core.boxes import compute_iou
from hoi_perception.pipeline import Pipeline, Settings
from hoi_perception.settings import SHIPPED_WEIGHTS
from support.cli import HOI_EXECUTABLE, run_cli

pytestmark = pytest.mark.slow


def find_only_hand(frame, **settings):
    (hand,) = Pipeline(Settings(**settings)).process(frame.image, 0).hands
    return hand


@pytest.fixture(scope="module")
def fine_tuned(data_directory, tmp_path_factory):
    directory = tmp_path_factory.mktemp("fine_tuned")
    run = run_cli("train", data_directory, "--out", directory, "--from", "--steps", 2, "--no-teacher")
    assert run.returncode == 0, run.stderr
    return directory


@pytest.mark.parametrize("name", sorted(path.name for path in SHIPPED_WEIGHTS.iterdir()))
def test_train_from_shipped_weights_replaces_file(fine_tuned, name):
    assert (fine_tuned / name).read_bytes() != (SHIPPED_WEIGHTS / name).read_bytes()


def test_train_weights_contain_no_machine_paths(fine_tuned):
    paths = [*fine_tuned.glob("*.*"), *SHIPPED_WEIGHTS.iterdir()]
    assert [path for path in paths if b"site-packages" in path.read_bytes()] == []


def test_train_output_directory_contains_no_footage(fine_tuned):
    assert {path.suffix for path in fine_tuned.rglob("*") if path.is_file()} == {".onnx", ".safetensors", ".pt"}


def test_train_from_shipped_weights_exports_working_pipeline(fine_tuned, sample):
    hand = find_only_hand(sample[0], weights=str(fine_tuned))
    assert compute_iou(hand.box, find_only_hand(sample[0]).box) > 0.7


def test_train_missing_data_prints_one_line(tmp_path):
    run = run_cli("train", tmp_path / "nowhere", "--out", tmp_path / "out")
    assert (run.returncode, run.stderr) == (1, f"hoi: {tmp_path / 'nowhere'}: no such file or directory\n")


def test_train_untrained_teacher_fails_before_training(data_directory, tmp_path):
    (tmp_path / "recipe.yaml").write_text("- {network: hand, teacher: teacher}")
    run = run_cli("train", data_directory, "--out", tmp_path / "out", "--recipe", tmp_path / "recipe.yaml")
    assert (run.returncode, run.stderr) == (1, "hoi: hand has the teacher 'teacher', which no earlier phase trains\n")


def test_train_recipe_with_teacher_exports_accurate_model(data_directory, sample, tmp_path):
    data_copy = shutil.copytree(data_directory, tmp_path / "data")
    shutil.copy(data_copy / "0.png", data_copy / "unlabeled.png")
    (tmp_path / "recipe.yaml").write_text(
        "- {network: accurate, steps: 1, batch_size: 2}\n- {network: hand, teacher: accurate, steps: 1, batch_size: 2}"
    )
    run = run_cli("train", data_copy, "--out", tmp_path / "out", "--from", "--recipe", tmp_path / "recipe.yaml")
    assert run.returncode == 0, run.stderr
    assert (tmp_path / "out/accurate.onnx").stat().st_size < 30e6
    assert 0 < find_only_hand(sample[0], weights=str(tmp_path / "out"), model="accurate").contact < 1


def test_train_two_processes_run_each_phase_once(data_directory, tmp_path):
    recipe = tmp_path / "recipe.yaml"
    recipe.write_text(
        "- {network: localiser, steps: 2, batch_size: 2}\n"
        "- {network: localiser, steps: 3, batch_size: 2, sets: {train: 1, rendered: 1}}\n"
    )
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2", "--no-python"]
    loopback = ["--rdzv-backend", "c10d", "--rdzv-endpoint", "127.0.0.1:0", "--local-addr", "127.0.0.1"]
    command = [HOI_EXECUTABLE, "train", data_directory, "--out", tmp_path / "out", "--from", "--recipe", recipe]
    run = subprocess.run([*torchrun, *loopback, *command], capture_output=True, text=True, timeout=900)
    assert run.returncode == 0, run.stderr
    assert run.stderr.count("training localiser on 2 x") == 2
    assert run.stdout.count("the weights are in") == 1
    steps = {path.stem: torch.load(path)["step"] for path in tmp_path.glob("out/checkpoints/*")}
    assert steps == {"localiser": 2, "localiser-2": 3}
    Pipeline(Settings(weights=str(tmp_path / "out")))
