"""Times Pipeline.process and each network, and compares each network with the core's peak 8-bit throughput."""

import argparse
import math
import time
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
import onnx
from onnx import TensorProto, helper

from hoi_perception.io import open_footage
from hoi_perception.pipeline import Pipeline
from hoi_perception.pipeline.onnx_model import get_gpu_graph_path
from timing import configure_benchmark_process, time_process_calls

# isort: split
import onnxruntime  # after onnx_model, which disables the runtime's telemetry before it loads

PEAK_MATRIX_SIZE = 1024
PEAK_REPEAT_COUNT = 20
LOCALISER_INPUT_SHAPE = (1, 160, 288)  # batch, height and width for a 16:9 frame at the default localiser_size


class InferenceCall(NamedTuple):
    duration_s: float
    batch_size: int


def measure_peak_macs_per_s() -> float:
    """Return the multiply-accumulate rate of a large 8-bit matrix product on one core."""
    shape = (PEAK_MATRIX_SIZE, PEAK_MATRIX_SIZE)
    graph = helper.make_graph(
        nodes=[helper.make_node("MatMulInteger", ["x", "w"], ["y"])],
        name="peak",
        inputs=[helper.make_tensor_value_info("x", TensorProto.UINT8, None)],
        outputs=[helper.make_tensor_value_info("y", TensorProto.INT32, None)],
        initializer=[onnx.numpy_helper.from_array(np.ones(shape, np.int8), "w")],
    )
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 18)])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    inputs = {"x": np.ones(shape, np.uint8)}
    durations_s = []
    for _ in range(PEAK_REPEAT_COUNT):
        start_s = time.perf_counter()
        session.run(None, inputs)
        durations_s.append(time.perf_counter() - start_s)
    return PEAK_MATRIX_SIZE**3 / min(durations_s)


def count_macs(model_path: Path) -> int:
    """Return the multiply-accumulate count of the model's convolutions and matrix products for one sample."""
    # The CPU graph has fused operators without shape inference; the GPU graph has standard ones.
    gpu_graph_path = get_gpu_graph_path(model_path)
    model = onnx.load(gpu_graph_path if gpu_graph_path.exists() else model_path)
    for graph_input in model.graph.input:
        for dimension, size in zip(graph_input.type.tensor_type.shape.dim, LOCALISER_INPUT_SHAPE, strict=False):
            dimension.dim_value = dimension.dim_value or size
    graph = onnx.shape_inference.infer_shapes(model).graph
    shapes = {
        tensor.name: [dimension.dim_value for dimension in tensor.type.tensor_type.shape.dim]
        for tensor in (*graph.value_info, *graph.output)
    }
    shapes |= {tensor.name: list(tensor.dims) for tensor in graph.initializer}
    return sum(
        math.prod(shapes[node.input[1]]) * math.prod(shapes[node.output[0]][2:])
        for node in graph.node
        if node.op_type in ("Conv", "Gemm")
    )


def create_instrumented_pipeline(calls: dict[Path, list[InferenceCall]]) -> Pipeline:
    """Return a pipeline that appends each inference to `calls`, by model path."""

    class TimedSession(onnxruntime.InferenceSession):  # type: ignore[misc]
        def __init__(self, path: Path, *arguments: Any, **options: Any) -> None:
            super().__init__(path, *arguments, **options)
            self._calls = calls[Path(path)]

        def run(self, *arguments: Any) -> Any:
            start_s = time.perf_counter()
            outputs = super().run(*arguments)
            self._calls.append(InferenceCall(time.perf_counter() - start_s, len(outputs[0])))
            return outputs

    with patch.object(onnxruntime, "InferenceSession", TimedSession):
        return Pipeline()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", nargs="+")
    options = parser.parse_args()
    configure_benchmark_process()
    calls: dict[Path, list[InferenceCall]] = defaultdict(list)
    pipeline = create_instrumented_pipeline(calls)
    start_s = time.perf_counter()
    frame_durations_s = time_process_calls(pipeline, map(open_footage, options.clips))
    decoding_s = time.perf_counter() - start_s - sum(frame_durations_s)
    frame_count = len(frame_durations_s)
    peak_macs_per_s = measure_peak_macs_per_s()

    median_ms, p95_ms = 1000 * np.percentile(frame_durations_s, [50, 95])
    print(f"Pipeline.process: median {median_ms:.1f} ms, p95 {p95_ms:.1f} ms")
    print(f"{'':12} ms per frame   samples per frame   ms per sample   bound at {peak_macs_per_s / 1e9:.0f} GMAC/s")
    other_s = sum(frame_durations_s)
    for model_path, model_calls in calls.items():
        total_s = sum(call.duration_s for call in model_calls)
        sample_count = sum(call.batch_size for call in model_calls)
        other_s -= total_s
        print(
            f"{model_path.stem:12} {1000 * total_s / frame_count:12.2f} {sample_count / frame_count:19.2f} "
            f"{1000 * total_s / max(sample_count, 1):15.2f} {1000 * count_macs(model_path) / peak_macs_per_s:13.3f} ms"
        )
    print(f"{'other':12} {1000 * other_s / frame_count:12.2f}")
    print(f"{'decoding':12} {1000 * decoding_s / frame_count:12.2f}")


if __name__ == "__main__":
    main()
