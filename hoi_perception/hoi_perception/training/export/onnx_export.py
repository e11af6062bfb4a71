"""Wraps each trained network as the graphs that the pipeline runs, and writes them."""

import logging
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from hoi_perception.core.array_types import Array
from hoi_perception.core.skeleton import JOINT_COUNT
from hoi_perception.pipeline.crop import CROP_RADIUS, CROP_SIZE_PX, create_crop, extract_crop
from hoi_perception.pipeline.localiser import INPUT_SIZE_MULTIPLE, resize_for_localiser
from hoi_perception.pipeline.onnx_model import (
    BATCH_AXIS,
    CROP_RADIUS_KEY,
    FORMAT_KEY,
    WEIGHTS_FORMAT,
    get_gpu_graph_path,
)
from hoi_perception.system.atomic import write_atomically
from hoi_perception.training.data.frame_store import FrameStore
from hoi_perception.training.export.graph_optimization import fuse_operators, store_weights_as_int8
from hoi_perception.training.export.quantization import quantize_convolutions, quantize_linear_layers
from hoi_perception.training.networks.accurate import TransformerHandNetwork
from hoi_perception.training.networks.hand import HandNetwork, append_confidences
from hoi_perception.training.networks.latent_hand import LatentHand
from hoi_perception.training.networks.localiser import FIXED_CAMERA_CLASS, LocaliserNetwork

CALIBRATION_SAMPLE_COUNT = 200
OBJECT_LOGIT_BIAS = 0.5  # the networks underestimate the extent of unseen objects
OPSET_VERSION = 18

type Feed = dict[str, Array]


class _Graph[Network: nn.Module](nn.Module):
    output_names: tuple[str, ...]  # stored in the weights, where the pipeline looks them up

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network.cpu()


class _LocaliserGraph(_Graph[LocaliserNetwork]):
    output_names = ("probabilities", "geometry", "orientation", "fixed_camera")

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        outputs = self.network(image)
        viewpoint = outputs["viewpoint"].softmax(1)
        fixed_camera = viewpoint[:, FIXED_CAMERA_CLASS:]
        # A fixed camera's image is never rotated, so it counts as upright.
        orientation = torch.cat([viewpoint[:, :1] + fixed_camera, viewpoint[:, 1:FIXED_CAMERA_CLASS]], 1)
        probabilities = torch.cat([outputs["logits"], outputs["other"]], 1).sigmoid()
        return probabilities, outputs["geometry"], orientation, fixed_camera


class _PoseGraph(_Graph[HandNetwork]):
    output_names = ("joints", "corners", "verdicts", "fine", "coarse")

    def forward(self, crop: Tensor) -> tuple[Tensor, ...]:
        fine, coarse = self.network.encoder(crop)
        outputs = self.network.pose(fine, coarse)
        return append_confidences(outputs), outputs["corners"], outputs["class_logits"], fine, coarse


def _convert_grasp_outputs(outputs: dict[str, Tensor]) -> tuple[Tensor, ...]:
    logits = outputs["masks_0"] + torch.tensor([0.0, OBJECT_LOGIT_BIAS])[:, None, None]
    return (logits.sigmoid() * 255).to(torch.uint8), outputs["contact"].sigmoid(), outputs["grasp_type"].softmax(1)


class _GraspGraph(_Graph[HandNetwork]):
    output_names = ("response", "contact", "grasp_type")

    def forward(self, crop: Tensor, fine: Tensor, coarse: Tensor, joints: Tensor) -> tuple[Tensor, ...]:
        return _convert_grasp_outputs(self.network.predict_grasp(crop, fine, coarse, joints))


class _AccurateGraph(_Graph[TransformerHandNetwork]):
    output_names = _GraspGraph.output_names

    def forward(self, crop: Tensor) -> tuple[Tensor, ...]:
        return _convert_grasp_outputs(self.network(crop))


class _HandModelGraph(_Graph[LatentHand]):
    output_names = ("joints_3d", "projected")

    def forward(self, joints: Tensor) -> tuple[Tensor, ...]:
        outputs = self.network(joints)
        return tuple(outputs[name] for name in self.output_names)


def _trace_graph(graph: _Graph[Any], feed: Feed, dynamic_axes: dict[int, Any] | None = None) -> onnx.ModelProto:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            graph.eval(),
            # The exporter would treat an axis of length 1 as fixed.
            tuple(torch.from_numpy(value.repeat(2, 0)) for value in feed.values()),
            input_names=list(feed),
            output_names=graph.output_names,
            dynamic_shapes=[{0: torch.export.Dim(BATCH_AXIS, max=1024), **(dynamic_axes or {})}] * len(feed),
            opset_version=OPSET_VERSION,
            verbose=False,
        )
    if program is None:
        raise RuntimeError(f"torch exported no graph for {type(graph).__name__}")
    model: onnx.ModelProto = program.model_proto
    # The exporter's metadata holds stack traces with the paths of the training machine.
    for part in (model.graph, *model.graph.node, *model.graph.value_info, *model.graph.input, *model.graph.output):
        part.ClearField("metadata_props")
    return model


def _save_model(model: onnx.ModelProto, path: Path) -> None:
    model.metadata_props.add(key=FORMAT_KEY, value=WEIGHTS_FORMAT)
    model.metadata_props.add(key=CROP_RADIUS_KEY, value=str(CROP_RADIUS))
    model.graph.ClearField("value_info")
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(model.SerializeToString())


def _write_device_graphs(model: onnx.ModelProto, feeds: list[Feed], path: Path) -> None:
    """Write fused int8 operators for a CPU, and float operators for a GPU."""
    _save_model(fuse_operators(quantize_convolutions(model, feeds)), path)
    store_weights_as_int8(model)
    _save_model(model, get_gpu_graph_path(path))


def _subsample[T](items: Sequence[T]) -> Sequence[T]:
    return items[:: max(len(items) // CALIBRATION_SAMPLE_COUNT, 1)]


def export_localiser(network: LocaliserNetwork, store: FrameStore, localiser_size: int, output_directory: Path) -> None:
    frames = _subsample([frame for frame in store.frames if frame.is_labeled])
    feeds = [{"image": resize_for_localiser(store.get_image(frame), localiser_size)[None]} for frame in frames]
    size_axes = {axis: INPUT_SIZE_MULTIPLE * torch.export.Dim(f"steps_{axis}", min=1, max=256) for axis in (1, 2)}
    model = _trace_graph(_LocaliserGraph(network), feeds[0], size_axes)
    _write_device_graphs(model, feeds, output_directory / "localiser.onnx")


def export_hand(network: HandNetwork, store: FrameStore, output_directory: Path) -> None:
    pose_graph = _PoseGraph(network).eval()
    pose_feeds = []
    grasp_feeds = []
    hands = [(frame, hand.label) for frame in store.frames if frame.is_labeled for hand in frame.hands]
    for frame, hand in _subsample(hands):
        image = store.get_image(frame)
        crop = extract_crop(image, create_crop(hand.box, image.shape, mirrored=hand.side == "left"))[None]
        with torch.no_grad():
            outputs = dict(zip(pose_graph.output_names, pose_graph(torch.from_numpy(crop)), strict=True))
        pose_feeds.append({"crop": crop})
        grasp_feeds.append(
            {"crop": crop} | {name: outputs[name].contiguous().numpy() for name in ("fine", "coarse", "joints")}
        )
    _write_device_graphs(_trace_graph(pose_graph, pose_feeds[0]), pose_feeds, output_directory / "pose.onnx")
    _write_device_graphs(
        _trace_graph(_GraspGraph(network), grasp_feeds[0]), grasp_feeds, output_directory / "grasp.onnx"
    )


def export_accurate(network: TransformerHandNetwork, output_directory: Path) -> None:
    model = _trace_graph(_AccurateGraph(network), {"crop": np.zeros((1, CROP_SIZE_PX, CROP_SIZE_PX, 3), np.uint8)})
    _save_model(quantize_linear_layers(model), output_directory / "accurate.onnx")


def export_hand_model(network: LatentHand, output_directory: Path) -> None:
    feed = {"joints": np.ones((1, JOINT_COUNT, 3), np.float32)}
    _save_model(_trace_graph(_HandModelGraph(network), feed), output_directory / "hand_model.onnx")
