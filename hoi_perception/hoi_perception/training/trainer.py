"""Runs a recipe's phases: from a data directory to trained networks."""

import logging
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import cast

import torch
from torch import nn

from hoi_perception.core.skeleton import BONE_LENGTHS_M
from hoi_perception.errors import InputError
from hoi_perception.settings import SHIPPED_WEIGHTS
from hoi_perception.training.calibration import calibrate_contact
from hoi_perception.training.checkpoint import load_weights, save_weights
from hoi_perception.training.data.dataset import TrainingData
from hoi_perception.training.data.frame_store import FrameStore, StoredFrame
from hoi_perception.training.data.hard_negatives import mine_hard_negatives
from hoi_perception.training.data.pseudo_labels import add_pseudo_labels
from hoi_perception.training.distributed import DistributedContext
from hoi_perception.training.export.weights_directory import copy_missing_weights, export_networks
from hoi_perception.training.loop import fit_network
from hoi_perception.training.networks.accurate import (
    TransformerHandNetwork,
    create_accurate_network,
    create_teacher_network,
)
from hoi_perception.training.networks.hand import HandNetwork
from hoi_perception.training.networks.latent_hand import LatentHand
from hoi_perception.training.networks.localiser import LocaliserNetwork
from hoi_perception.training.networks.pretrained import load_pretrained_modules
from hoi_perception.training.networks.transformer import VisionTransformer
from hoi_perception.training.recipe import AblationConfig, NetworkName, TrainingPhase
from hoi_perception.training.tasks.base import Task
from hoi_perception.training.tasks.hand import HandTask
from hoi_perception.training.tasks.hand_model import HandModelTask
from hoi_perception.training.tasks.hand_samples import HandSampler
from hoi_perception.training.tasks.localiser import LocaliserTask
from hoi_perception.training.tasks.localiser_samples import LocaliserSampler

logger = logging.getLogger(__name__)

FINE_TUNING_RATE_FACTOR = 0.3
FEATURE_TEACHER_WIDTH = 384
FEATURE_TEACHER_GRIDS = {"localiser": (10, 16), "hand": (10, 10)}  # one patch for each coarse feature cell
# The small network overfits the scenes sooner, and only it has to reject false hands in the pipeline.
PASTE_PROBABILITIES = {"hand": 0.3, "accurate": 0.2, "teacher": 0.15}
NEGATIVE_FRACTIONS = {"hand": 0.14, "accurate": 0.06, "teacher": 0.08}


@dataclass(frozen=True)
class TrainerOptions:
    output_directory: Path
    start_directory: Path | None = None  # weights to fine-tune; None: the published backbones
    distill_features: bool = True  # from the published DINOv2, in phases without a teacher
    ablation: AblationConfig = field(default_factory=AblationConfig)


def create_network(name: NetworkName, ablation: AblationConfig) -> nn.Module:
    match name:
        case "localiser":
            return LocaliserNetwork()
        case "hand":
            return HandNetwork(ablation)
        case "accurate":
            return create_accurate_network()
        case "teacher":
            return create_teacher_network()
        case "hand_model":
            network = LatentHand()
            network.bone_lengths_m.copy_(torch.from_numpy(BONE_LENGTHS_M[:, None]))
            return network


def load_frames(data: TrainingData, phases: Sequence[TrainingPhase], device: torch.device) -> FrameStore | None:
    """Decode the sets of `phases`. Return None if they need no frames."""
    set_names = sorted({name for phase in phases if phase.network != "hand_model" for name in phase.sets})
    data.validate_sets(set_names)
    if not set_names:
        return None
    include_unlabeled = any(phase.teacher for phase in phases)
    with tempfile.TemporaryDirectory() as directory:
        files = [
            file
            for name in set_names
            for file in data.list_media(name, Path(directory), include_unlabeled=include_unlabeled)
        ]
        return FrameStore(files, device, include_unlabeled=include_unlabeled)


class Trainer:
    def __init__(
        self, data: TrainingData, phases: Sequence[TrainingPhase], options: TrainerOptions, context: DistributedContext
    ) -> None:
        """Validate the inputs and decode the frames, so that an error is raised before hours of training."""
        self._phases = phases
        self._options = options
        self._context = context
        self._base_directory = options.start_directory or SHIPPED_WEIGHTS
        if options.output_directory.resolve() in (SHIPPED_WEIGHTS.resolve(), self._base_directory.resolve()):
            raise InputError(
                f"{options.output_directory}: training would replace its initial weights; give another --out"
            )
        for index, phase in enumerate(phases):
            is_trained = any(earlier.network == phase.teacher for earlier in phases[:index])
            if phase.teacher and not is_trained and not self._find_weights(phase.teacher).exists():
                raise InputError(f"{phase.network} has the teacher {phase.teacher!r}, which no earlier phase trains")
        needs_poses = any(phase.network == "hand_model" for phase in phases)
        self._hand_model_task = HandModelTask(data.read_bone_directions()) if needs_poses else None
        self._store = load_frames(data, phases, context.device)
        self._networks: dict[NetworkName, nn.Module] = {}
        self._has_pseudo_labels = False

    def run(self) -> None:
        """Train, then fill the output directory. It gets copies of the networks that no phase trains."""
        networks = self.train_networks()
        if self._context.is_main_process:
            networks.pop("teacher", None)
            output_directory = self._options.output_directory
            export_networks(networks.values(), self._store, self._options.ablation.localiser_size, output_directory)
            copy_missing_weights(self._base_directory, output_directory)

    def train_networks(self) -> dict[NetworkName, nn.Module]:
        """Run all phases, saving each network's weights. Return the trained networks."""
        phase_counts: Counter[NetworkName] = Counter()
        checkpoint_directory = self._options.output_directory / "checkpoints"
        checkpoint_directory.mkdir(parents=True, exist_ok=True)
        for phase in self._phases:
            name = phase.network
            phase_counts[name] += 1
            torch.manual_seed(0)
            if phase_counts[name] == 1:
                self._networks[name] = self._initialize_network(name)
            task = self._create_task(phase)
            if self._context.is_main_process:
                logger.info("training %s on %d x %s", name, self._context.world_size, task.device.type)
            schedule = phase.schedule
            if self._options.start_directory:
                schedule = replace(schedule, learning_rate=schedule.learning_rate * FINE_TUNING_RATE_FACTOR)
            stem = name if phase_counts[name] == 1 else f"{name}-{phase_counts[name]}"
            fit_network(self._networks[name], task, schedule, checkpoint_directory / f"{stem}.pt", self._context)
            self._calibrate_network(self._networks[name])
            if self._context.is_main_process:
                save_weights(self._networks[name], self._options.output_directory / f"{name}.safetensors")
        return {name: self._networks[name] for name in phase_counts}

    def _find_weights(self, name: NetworkName) -> Path:
        """Return the path of a network that this run does not train first: an earlier run's, or the initial one."""
        path = self._options.output_directory / f"{name}.safetensors"
        return path if path.exists() else self._base_directory / path.name

    def _initialize_network(self, name: NetworkName) -> nn.Module:
        network = create_network(name, self._options.ablation)
        start_directory = self._options.start_directory
        if not self._context.is_main_process:
            return network  # the loop copies the main process's weights
        # The shipped weights have no transformer to fine-tune.
        if start_directory and (
            not isinstance(network, TransformerHandNetwork) or (start_directory / f"{name}.safetensors").exists()
        ):
            load_weights(network, start_directory / f"{name}.safetensors")
        else:
            load_pretrained_modules(network)
        return network

    def _get_trained_network(self, name: NetworkName) -> nn.Module:
        if name not in self._networks:
            self._networks[name] = create_network(name, AblationConfig()).eval()
            if self._context.is_main_process:
                load_weights(self._networks[name], self._find_weights(name))
            self._context.synchronize_weights(self._networks[name])
        return self._networks[name].to(self._context.device)

    def _select_frames(self, store: FrameStore, phase: TrainingPhase, teacher: nn.Module | None) -> list[StoredFrame]:
        frames = [frame for frame in store.frames if not frame.file.is_held_out]
        if teacher and not self._has_pseudo_labels:
            unlabeled = [frame for frame in frames if not frame.is_labeled]
            add_pseudo_labels(store, unlabeled, self._get_trained_network("localiser"), teacher)
            self._has_pseudo_labels = True
        return [frame for frame in frames if frame.file.set_name in phase.sets and (teacher or frame.is_labeled)]

    def _create_feature_teacher(
        self, name: NetworkName, teacher: TransformerHandNetwork | None
    ) -> VisionTransformer | None:
        if name not in FEATURE_TEACHER_GRIDS:
            return None
        if name == "hand" and teacher:
            return teacher.transformer
        if not self._options.distill_features:
            return None
        transformer = VisionTransformer(FEATURE_TEACHER_WIDTH, FEATURE_TEACHER_GRIDS[name])
        transformer.load_pretrained()
        return transformer

    def _create_task(self, phase: TrainingPhase) -> Task:
        name = phase.network
        store = self._store
        if name == "hand_model" or store is None:
            return cast(Task, self._hand_model_task)
        teacher = cast(TransformerHandNetwork, self._get_trained_network(phase.teacher)) if phase.teacher else None
        frames = self._select_frames(store, phase, teacher)
        feature_teacher = self._create_feature_teacher(name, teacher)
        if name == "localiser":
            frame_sampler = LocaliserSampler(store, frames, phase.sets, self._options.ablation.localiser_size)
            return LocaliserTask(frame_sampler, store.device, feature_teacher)
        labeled = [frame for frame in frames if frame.is_labeled]
        crop_sampler = HandSampler(
            store,
            frames,
            phase.sets,
            mine_hard_negatives(store, labeled, self._get_trained_network("localiser")),
            negative_fraction=NEGATIVE_FRACTIONS[name],
            paste_probability=PASTE_PROBABILITIES[name],
        )
        return HandTask(crop_sampler, store.device, teacher, feature_teacher)

    def _calibrate_network(self, network: nn.Module) -> None:
        if not self._store or not isinstance(network, HandNetwork | TransformerHandNetwork):
            return
        if held_out := [frame for frame in self._store.frames if frame.file.is_held_out]:
            calibrate_contact(network, self._store, held_out)
