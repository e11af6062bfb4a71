import shutil

import numpy as np
import pytest

from hoi_perception.core import boxes
from hoi_perception.errors import WeightsError
from hoi_perception.pipeline import Pipeline, Settings, onnx_model
from hoi_perception.settings import SHIPPED_WEIGHTS
from support.cli import REPOSITORY_ROOT
from support.results import HOLDING_FRAME, get_completed_segments


@pytest.fixture
def gpu_weights(monkeypatch, tmp_path):
    """A copy of the shipped weights. The device cuda then runs the GPU graphs on the CPU provider."""
    monkeypatch.setattr(onnx_model, "CUDA_PROVIDER", onnx_model.CPU_PROVIDER)
    monkeypatch.setattr(onnx_model, "CUDA_OPTIONS", {})
    monkeypatch.setattr(onnx_model, "_initialize_cuda", lambda: None)
    return shutil.copytree(SHIPPED_WEIGHTS, tmp_path / "weights")


def test_gpu_graphs_demo_scene_agree_with_int8_graphs(gpu_weights, pipeline, sample):
    frames = sample[: HOLDING_FRAME + 1]
    expected_results = list(pipeline.run(frames))
    results = list(Pipeline(Settings(weights=str(gpu_weights), device="cuda")).run(frames))
    for result, expected_result in zip(results, expected_results, strict=True):
        (hand,) = result.hands
        (expected,) = expected_result.hands
        assert boxes.compute_iou(hand.box, expected.box) > 0.8
        assert boxes.compute_iou(hand.hand_mask.box, expected.hand_mask.box) > 0.7
    expected_start_s = get_completed_segments(expected_results)[0].start_s
    assert get_completed_segments(results)[0].start_s == pytest.approx(expected_start_s, abs=0.25)


@pytest.mark.parametrize("sample_count", [0, 1, 2, 3, onnx_model.MAX_BATCH_SIZE + 1])
def test_run_padded_batch_matches_single_samples(gpu_weights, sample_count):
    model = onnx_model.OnnxModel(gpu_weights, "pose", "cuda", live_batch_size=2)
    rng = np.random.default_rng(0)
    samples = [{"crop": rng.integers(0, 256, (160, 160, 3), np.uint8)} for _ in range(sample_count)]
    for sample, outputs in zip(samples, model.run(samples), strict=True):
        np.testing.assert_allclose(outputs["fine"], model(**sample)["fine"], atol=1e-3)


def test_gpu_graph_format_1_mismatched_kernel_file_raises(gpu_weights):
    shutil.copytree(REPOSITORY_ROOT / "test/fixtures/weights", gpu_weights, dirs_exist_ok=True)
    modified = bytearray((gpu_weights / "pose.onnx").read_bytes())
    modified[len(modified) // 2] ^= 1
    (gpu_weights / "pose.onnx").write_bytes(modified)
    with pytest.raises(WeightsError, match=r"pose\.gpu\.onnx: it was exported with another pose\.onnx"):
        Pipeline(Settings(weights=str(gpu_weights), device="cuda"))


def test_load_missing_weights_raises(tmp_path):
    with pytest.raises(WeightsError, match="no such weights"):
        Pipeline(Settings(weights=str(tmp_path)))


def test_load_invalid_graph_raises(tmp_path):
    (tmp_path / "localiser.onnx").write_text("text")
    with pytest.raises(WeightsError, match="not a readable ONNX model"):
        Pipeline(Settings(weights=str(tmp_path)))
