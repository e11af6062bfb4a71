"""Runs the exported networks in ONNX Runtime."""

import itertools
import os
import zlib
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from hoi_perception.core.array_types import Array
from hoi_perception.errors import DeviceError, WeightsError, collapse_whitespace

# ONNX Runtime reads this when it loads. It is set here because the Python API does not call configure_process.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

type NamedTensors = dict[str, Array]  # one sample's inputs or outputs, without a batch axis

FORMAT_KEY = "hoi_format"
WEIGHTS_FORMAT = "2"  # that training writes
READABLE_FORMATS = ("1", WEIGHTS_FORMAT)
CROP_RADIUS_KEY = "hoi_crop_radius"
FORMAT_1_CROP_RADIUS = 1.6
CPU_PROVIDER = "CPUExecutionProvider"
CUDA_PROVIDER = "CUDAExecutionProvider"
CUDA_OPTIONS = {"cudnn_conv_algo_search": "HEURISTIC"}  # an exhaustive search takes longer than most clips
BATCH_AXIS = "batch"
MAX_BATCH_SIZE = 16


def get_gpu_graph_path(path: Path) -> Path:
    """Return the path of the float version of the graph at `path`."""
    return path.with_suffix(".gpu.onnx")


def compute_checksum(path: Path) -> str:
    return f"{zlib.crc32(path.read_bytes()):08x}"


class _Session:
    def __init__(self, path: Path, provider: str, batch_size: int | None, thread_count: int = 1) -> None:
        onnxruntime.disable_telemetry_events()  # for a program that imported onnxruntime before this module
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = thread_count
        options.add_session_config_entry(
            "session.force_spinning_stop", "1"
        )  # the other stages need the cores between runs
        options.log_severity_level = 3
        if batch_size:
            options.add_free_dimension_override_by_name(BATCH_AXIS, batch_size)
        provider_options = CUDA_OPTIONS if provider == CUDA_PROVIDER else {}
        try:
            self._session = onnxruntime.InferenceSession(path, options, [provider], [provider_options])
        except Exception as error:  # ONNX Runtime's exceptions share no base class
            if provider == CPU_PROVIDER:
                raise WeightsError(f"{path}: not a readable ONNX model: {collapse_whitespace(error)}") from error
            raise DeviceError(f"{path}: the GPU cannot load the model: {collapse_whitespace(error)}") from error
        if self._session.get_providers()[0] != provider:  # it falls back to the CPU with only a warning
            raise DeviceError("the device cuda did not start: check the GPU's driver, CUDA and cuDNN")
        self._session.disable_fallback()
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map
        if (weights_format := self.metadata.get(FORMAT_KEY)) not in READABLE_FORMATS:
            raise WeightsError(
                f"{path}: expected weights of format {' or '.join(READABLE_FORMATS)}, got {weights_format}"
            )
        inputs = self._session.get_inputs()
        self._fixed_batch_size: int | None = None if inputs[0].shape[0] == BATCH_AXIS else inputs[0].shape[0]
        self._input_converters = {graph_input.name: _select_converter(graph_input) for graph_input in inputs}
        self.output_names: list[str] = [output.name for output in self._session.get_outputs()]

    def run(self, samples: Sequence[NamedTensors]) -> list[NamedTensors]:
        batches = itertools.batched(samples, self._fixed_batch_size or MAX_BATCH_SIZE, strict=False)
        return [outputs for batch in batches for outputs in self._run_batch(batch)]

    def _run_batch(self, samples: Sequence[NamedTensors]) -> list[NamedTensors]:
        padding_count = self._fixed_batch_size - len(samples) if self._fixed_batch_size else 0
        padded = [*samples, *[samples[0]] * padding_count]
        feed = {
            name: _stack_tensors([convert(sample[name]) for sample in padded])
            for name, convert in self._input_converters.items()
        }
        outputs = list(zip(self.output_names, self._session.run(self.output_names, feed), strict=True))
        return [{name: values[index] for name, values in outputs} for index in range(len(samples))]


def _select_converter(graph_input: Any) -> Callable[[Array], Array]:
    """Pad BGR to four channels for a graph that expects them. ONNX Runtime's convolution is much faster on four."""
    if graph_input.type == "tensor(uint8)" and graph_input.shape[-1] == 4:
        return lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2BGRA)
    return np.asarray


def _stack_tensors(tensors: list[Array]) -> Array:
    return tensors[0][None] if len(tensors) == 1 else np.stack(tensors)


class OnnxModel:
    """The graph `name` of a weights directory.

    CUDA replans a graph whenever an input shape changes, so GPU batches are padded to `live_batch_size`, or to
    MAX_BATCH_SIZE if they are larger. Only a large graph gains from a `thread_count` above 1.
    """

    def __init__(
        self, directory: Path, name: str, device: str = "cpu", live_batch_size: int = 1, thread_count: int = 1
    ) -> None:
        cpu_path = directory / f"{name}.onnx"
        if not cpu_path.is_file():
            raise WeightsError(f"{cpu_path}: no such weights; expected a directory written by `hoi train`")
        self._path = cpu_path
        self._live_batch_size = None
        if device == "cuda":
            _initialize_cuda()
            if get_gpu_graph_path(cpu_path).is_file():
                self._path = get_gpu_graph_path(cpu_path)
                self._live_batch_size = live_batch_size
        provider = CUDA_PROVIDER if device == "cuda" else CPU_PROVIDER
        self._session = _Session(self._path, provider, self._live_batch_size, thread_count)
        self.output_names = self._session.output_names
        self.crop_radius = float(self._session.metadata.get(CROP_RADIUS_KEY, FORMAT_1_CROP_RADIUS))
        # A GPU graph of format 1 reads its kernels from the CPU graph's file, as external data.
        if (checksum := self._session.metadata.get("hoi_kernels")) and checksum != compute_checksum(cpu_path):
            raise WeightsError(f"{self._path}: it was exported with another {cpu_path.name}; copy both files")

    @cached_property
    def _large_batch_session(self) -> _Session:
        return _Session(self._path, CUDA_PROVIDER, MAX_BATCH_SIZE)

    def run(self, samples: Sequence[NamedTensors]) -> list[NamedTensors]:
        """Return the outputs for samples of one shape. Inputs that the graph does not declare are ignored."""
        if self._live_batch_size and len(samples) > self._live_batch_size:
            return self._large_batch_session.run(samples)
        return self._session.run(samples)

    def __call__(self, **inputs: Array) -> NamedTensors:
        return self.run([inputs])[0]


def has_cuda() -> bool:
    return CUDA_PROVIDER in onnxruntime.get_available_providers()


def _initialize_cuda() -> None:
    if not has_cuda():
        raise DeviceError("the device cuda needs onnxruntime-gpu in place of onnxruntime")
    onnxruntime.preload_dlls()  # CUDA and cuDNN from pip are not on the loader's search path
