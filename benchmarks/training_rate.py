"""Measures the training throughput of each image network, without the teacher."""

import argparse
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from hoi_perception.training.data.dataset import TrainingData
from hoi_perception.training.distributed import join_process_group
from hoi_perception.training.loop import fit_network
from hoi_perception.training.recipe import DEFAULT_SCHEDULES, AblationConfig, NetworkName, TrainingPhase
from hoi_perception.training.tasks.base import Task
from hoi_perception.training.tasks.hand import HandTask
from hoi_perception.training.tasks.hand_samples import HandSampler
from hoi_perception.training.tasks.localiser import LocaliserTask
from hoi_perception.training.tasks.localiser_samples import LocaliserSampler
from hoi_perception.training.trainer import create_network, load_frames

STEP_COUNT = 60
NETWORK_NAMES: tuple[NetworkName, ...] = ("localiser", "hand")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a directory that contains train.jsonl")
    options = parser.parse_args()
    phases = [TrainingPhase(name, replace(DEFAULT_SCHEDULES[name], steps=STEP_COUNT)) for name in NETWORK_NAMES]
    config = AblationConfig()
    with tempfile.TemporaryDirectory() as directory, join_process_group() as context:
        store = load_frames(TrainingData(options.data), phases, context.device)
        assert store is not None
        sets = phases[0].sets
        tasks: list[Task] = [
            LocaliserTask(LocaliserSampler(store, store.frames, sets, config.localiser_size), store.device),
            HandTask(
                HandSampler(store, store.frames, sets, [], negative_fraction=0, paste_probability=0.3), store.device
            ),
        ]
        for phase, task in zip(phases, tasks, strict=True):
            network = create_network(phase.network, config)
            start_s = time.perf_counter()
            fit_network(network, task, phase.schedule, Path(directory, f"{phase.network}.pt"), context)
            sample_rate = STEP_COUNT * phase.schedule.batch_size / (time.perf_counter() - start_s)
            print(f"{phase.network}: {sample_rate:.0f} samples per second")


if __name__ == "__main__":
    main()
