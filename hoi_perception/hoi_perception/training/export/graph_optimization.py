"""Rewrites that make a graph load faster or store smaller."""

import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from hoi_perception.pipeline.onnx_model import CPU_PROVIDER
from hoi_perception.training.networks.layers import MAX_QUANTIZED_WEIGHT

MIN_QUANTIZED_SIZE = 2048  # the output layers are smaller, and are not trained with rounded weights


def fuse_operators(model: onnx.ModelProto) -> onnx.ModelProto:
    """Apply the runtime's fusions once. At every start, they would take three times as long as loading the result."""
    import onnxruntime  # after onnx_model, which disables its telemetry

    with tempfile.TemporaryDirectory() as directory:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        options.optimized_model_filepath = str(Path(directory, "fused.onnx"))
        # NchwcTransformer's layout depends on this CPU's vector width.
        onnxruntime.InferenceSession(
            model.SerializeToString(), options, [CPU_PROVIDER], disabled_optimizers=["NchwcTransformer"]
        )
        return onnx.load(options.optimized_model_filepath)


def store_weights_as_int8(model: onnx.ModelProto) -> None:
    """Replace float kernels by int8 values and scales, which the runtime folds back into floats when it loads."""
    graph = model.graph
    for kernel in [
        tensor for tensor in graph.initializer if len(tensor.dims) == 4 and np.prod(tensor.dims) >= MIN_QUANTIZED_SIZE
    ]:
        name = kernel.name
        weights = numpy_helper.to_array(kernel)
        scale = np.abs(weights).max((1, 2, 3), keepdims=True).clip(1e-12) / np.float32(MAX_QUANTIZED_WEIGHT)
        graph.initializer.remove(kernel)
        graph.initializer.append(numpy_helper.from_array(np.rint(weights / scale).astype(np.int8), f"{name}_int8"))
        graph.initializer.append(numpy_helper.from_array(scale, f"{name}_scale"))
        graph.node.insert(0, helper.make_node("Mul", [f"{name}_float", f"{name}_scale"], [name]))
        graph.node.insert(0, helper.make_node("Cast", [f"{name}_int8"], [f"{name}_float"], to=TensorProto.FLOAT))
