"""Completes a weights directory: exports the trained networks and copies the others."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from torch import nn

from hoi_perception.pipeline.onnx_model import get_gpu_graph_path
from hoi_perception.training.data.frame_store import FrameStore
from hoi_perception.training.export import onnx_export
from hoi_perception.training.networks.accurate import TransformerHandNetwork
from hoi_perception.training.networks.hand import HandNetwork
from hoi_perception.training.networks.latent_hand import LatentHand
from hoi_perception.training.networks.localiser import LocaliserNetwork


def export_networks(
    networks: Iterable[nn.Module], store: FrameStore | None, localiser_size: int, output_directory: Path
) -> None:
    for network in networks:
        match network:
            case LocaliserNetwork() if store:
                onnx_export.export_localiser(network, store, localiser_size, output_directory)
            case HandNetwork() if store:
                onnx_export.export_hand(network, store, output_directory)
            case TransformerHandNetwork():
                onnx_export.export_accurate(network, output_directory)
            case LatentHand():
                onnx_export.export_hand_model(network, output_directory)


def copy_missing_weights(source_directory: Path, output_directory: Path) -> None:
    # A GPU graph must not be copied beside another run's CPU graph.
    present = {*output_directory.iterdir(), *map(get_gpu_graph_path, output_directory.glob("*.onnx"))}
    for path in source_directory.iterdir():
        if path.suffix in (".onnx", ".safetensors") and output_directory / path.name not in present:
            shutil.copyfile(path, output_directory / path.name)
