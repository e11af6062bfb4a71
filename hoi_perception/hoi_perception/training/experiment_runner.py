"""Trains and scores the paper's experiments."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from hoi_perception.evaluation.clutter import score_by_clutter
from hoi_perception.evaluation.evaluator import evaluate_clips
from hoi_perception.evaluation.metrics import Metrics
from hoi_perception.evaluation.predictions import predict_clip
from hoi_perception.io.labels import read_labels
from hoi_perception.pipeline import Pipeline, Settings
from hoi_perception.system.atomic import write_atomically
from hoi_perception.training.data.dataset import TrainingData
from hoi_perception.training.distributed import join_process_group
from hoi_perception.training.experiments import EXPERIMENTS
from hoi_perception.training.recipe import DEFAULT_SCHEDULES, TrainingPhase
from hoi_perception.training.trainer import Trainer, TrainerOptions

SEEN_FILE_COUNT = 200  # of the training set, scored to show the accuracy on seen objects
METRICS_FILENAME = "figures.json"
COLUMNS = (
    *("hands_found", "hands_precision", "joints_hit", "hand_iou", "object_iou", "object_pixels_hit"),
    *("contact_accuracy", "contact_balanced", "frame_accuracy", "f1_at_50"),
)


def _score_experiment(name: str, data_directory: Path, settings: Settings) -> dict[str, Metrics]:
    pipeline = Pipeline(settings)
    unseen = read_labels(data_directory / "val.jsonl")
    if not EXPERIMENTS[name].by_scene:
        return {name: evaluate_clips(unseen, lambda path: predict_clip(pipeline, unseen[path], causal=False))["all"]}
    training_clips = list(read_labels(data_directory / "train.jsonl").items())
    seen = dict(training_clips[:: max(len(training_clips) // SEEN_FILE_COUNT, 1)])
    return {
        f"{group}, {scene}": metrics
        for group, clips in (("seen", seen), ("unseen", unseen))
        for scene, metrics in score_by_clutter(clips, pipeline).items()
    }


def run_experiments(
    names: Sequence[str], data_directory: Path, output_directory: Path, steps: int, *, distill_features: bool
) -> None:
    read_labels(data_directory / "val.jsonl")  # fail before the training, not after it
    data = TrainingData(data_directory)
    with join_process_group() as context:
        for name in names:
            experiment = EXPERIMENTS[name]
            directory = output_directory / name
            directory.mkdir(parents=True, exist_ok=True)
            settings = experiment.settings
            if experiment.network:
                phase = TrainingPhase(experiment.network, replace(DEFAULT_SCHEDULES[experiment.network], steps=steps))
                options = TrainerOptions(directory, distill_features=distill_features, ablation=experiment.ablation)
                Trainer(data, [phase], options, context).run()
                settings = replace(settings, weights=str(directory))
            if context.is_main_process:
                with write_atomically(directory / METRICS_FILENAME) as temporary_path:
                    temporary_path.write_text(json.dumps(_score_experiment(name, data_directory, settings)))


def format_results_table(output_directory: Path) -> str:
    """Return a Markdown table of all experiments that have been run into `output_directory`."""
    rows = [["experiment", *COLUMNS], ["---"] * (1 + len(COLUMNS))]
    for path in filter(Path.exists, (output_directory / name / METRICS_FILENAME for name in EXPERIMENTS)):
        for name, metrics in json.loads(path.read_bytes()).items():
            rows.append([name, *(f"{metrics[column]:.2f}" if column in metrics else "" for column in COLUMNS)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
