"""Post-training int8 quantization."""

import copy
import logging
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

from hoi_perception.core.array_types import Array
from hoi_perception.training.networks.pretrained import PIXEL_MEAN, PIXEL_STD

TRUNK_OPERATORS = ["Conv", "Relu", "Add", "Concat", "Resize", "Sigmoid"]


def _find_trunk_nodes(model: onnx.ModelProto) -> list[str]:
    """Return the nodes that lead to a further convolution. Output layers stay in floats, for their precision."""
    leads_to_conv: set[str] = set()
    names = []
    for node in reversed(model.graph.node):
        is_trunk = not leads_to_conv.isdisjoint(node.output)
        if is_trunk or node.op_type == "Conv":
            leads_to_conv.update(node.input)
        if is_trunk and node.op_type in TRUNK_OPERATORS:
            names.append(node.name)
    return names


def _remove_unused_nodes(graph: onnx.GraphProto) -> None:
    needed = {output.name for output in graph.output}
    for node in reversed(list(graph.node)):
        if needed.isdisjoint(node.output):
            graph.node.remove(node)
        else:
            needed.update(node.input)
    for tensor in [tensor for tensor in graph.initializer if tensor.name not in needed]:
        graph.initializer.remove(tensor)
    graph.ClearField("value_info")


def _fold_input_normalization(graph: onnx.GraphProto) -> None:
    """Give the first convolution the image's own bytes, with a fourth channel that it ignores.

    The bytes are already the quantized input, and the runtime has only a slow kernel for three channels.
    """
    image = graph.input[0]
    producers = {output: node for node in graph.node for output in node.output}
    initializers = {tensor.name: tensor for tensor in graph.initializer}
    first_conv = next(node for node in graph.node if node.op_type == "Conv")
    pixels, kernel, bias = (producers[name] for name in first_conv.input)

    def update_initializer(name: str, transform: Callable[[Array], Any]) -> None:
        values = numpy_helper.to_array(initializers[name])
        initializers[name].CopyFrom(numpy_helper.from_array(np.asarray(transform(values)).astype(values.dtype), name))

    ratio = PIXEL_STD * float(numpy_helper.to_array(initializers[pixels.input[1]]).item())
    update_initializer(pixels.input[1], lambda scale: scale / ratio)
    update_initializer(pixels.input[2], lambda zero_point: np.full_like(zero_point, PIXEL_MEAN))
    update_initializer(kernel.input[0], lambda weights: np.pad(weights, ((0, 0), (0, 1), (0, 0), (0, 0))))
    update_initializer(bias.input[0], lambda values: np.rint(values * ratio))
    update_initializer(bias.input[1], lambda scale: scale / ratio)

    transpose = onnx.helper.make_node("Transpose", [image.name], [pixels.input[0]], perm=(0, 3, 1, 2))
    producers[pixels.input[0]].CopyFrom(transpose)
    image.type.tensor_type.shape.dim[3].dim_value = 4
    _remove_unused_nodes(graph)


def _run_quantizer(quantize: Callable[..., None], model: onnx.ModelProto, **options: Any) -> onnx.ModelProto:
    logging.disable(logging.WARNING)  # the quantizer recommends preprocessing that the exporter has done
    try:
        with tempfile.TemporaryDirectory() as directory:
            path = Path(directory, "int8.onnx")
            # reduce_range: 8-bit weights overflow on CPUs without VNNI.
            quantize(copy.deepcopy(model), path, per_channel=True, reduce_range=True, **options)
            return onnx.load(path)
    finally:
        logging.disable(logging.NOTSET)


def quantize_convolutions(model: onnx.ModelProto, feeds: list[dict[str, Array]]) -> onnx.ModelProto:
    """Return a copy of `model` whose convolutional trunk is int8, with activation ranges calibrated on `feeds`."""
    from onnxruntime import quantization

    class FeedReader(quantization.CalibrationDataReader):  # type: ignore[misc]
        remaining = iter(feeds)

        def get_next(self) -> dict[str, Array] | None:
            return next(self.remaining, None)

    quantized = _run_quantizer(
        quantization.quantize_static,
        model,
        calibration_data_reader=FeedReader(),
        op_types_to_quantize=TRUNK_OPERATORS,
        nodes_to_quantize=_find_trunk_nodes(model),
        extra_options={"CalibMovingAverage": True},  # typical ranges: the rarest outliers are better clipped
        activation_type=quantization.QuantType.QUInt8,
        weight_type=quantization.QuantType.QInt8,
    )
    takes_only_image = len(feeds[0]) == 1
    if takes_only_image:
        _fold_input_normalization(quantized.graph)
    return quantized


def quantize_linear_layers(model: onnx.ModelProto) -> onnx.ModelProto:
    """Return a copy of `model` whose weight matrices are int8. Activation ranges are computed at each run."""
    from onnxruntime import quantization

    model.graph.ClearField("value_info")
    return _run_quantizer(quantization.quantize_dynamic, model, op_types_to_quantize=["MatMul"])
