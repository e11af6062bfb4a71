"""hoi train"""

import argparse
from dataclasses import replace
from pathlib import Path

from hoi_perception.cli.options import Subparsers, add_command, parse_positive_int
from hoi_perception.errors import InputError
from hoi_perception.settings import SHIPPED_WEIGHTS
from hoi_perception.training.recipe import DEFAULT_NETWORKS, DEFAULT_SCHEDULES, Recipe, TrainingPhase


def add_commands(commands: Subparsers) -> None:
    parser = add_command(
        commands,
        "train",
        run_training,
        "Train and export the networks; the same command again resumes",
        single_threaded=False,
    )
    parser.add_argument("data", type=Path, metavar="DATA", help="a directory that holds train.jsonl, or a label file")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="directory for checkpoints and weights")
    parser.add_argument("--only", nargs="+", choices=DEFAULT_SCHEDULES, help="train just these; the others are copied")
    parser.add_argument(
        "--from",
        dest="start_directory",
        nargs="?",
        type=Path,
        const=SHIPPED_WEIGHTS,
        metavar="DIR",
        help="fine-tune these weights (without DIR: the shipped ones), not the ImageNet backbone",
    )
    parser.add_argument("--recipe", type=Path, metavar="FILE", help="phases and sets, as in config/recipe.yaml")
    parser.add_argument("--steps", type=parse_positive_int, metavar="N", help="steps of each phase")
    add_teacher_option(parser)


def add_teacher_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--no-teacher",
        dest="distill_features",
        action="store_false",
        help="skip distillation from the published DINOv2",
    )


def run_training(options: argparse.Namespace) -> int:
    from hoi_perception.training.data.dataset import TrainingData
    from hoi_perception.training.distributed import join_process_group
    from hoi_perception.training.recipe_file import read_recipe
    from hoi_perception.training.trainer import Trainer, TrainerOptions

    recipe = read_recipe(options.recipe) if options.recipe else Recipe(phases=[])
    data = TrainingData(options.data, recipe.calibration)
    default_names = options.only or [name for name in DEFAULT_NETWORKS if name != "hand_model" or data.has_poses]
    default_phases = [
        TrainingPhase(name, schedule) for name, schedule in DEFAULT_SCHEDULES.items() if name in default_names
    ]
    phases = [
        replace(phase, schedule=replace(phase.schedule, steps=options.steps or phase.schedule.steps))
        for phase in recipe.phases or default_phases
        if phase.network in (options.only or DEFAULT_SCHEDULES)
    ]
    if not phases:
        raise InputError(f"{options.recipe}: no phase trains {' or '.join(options.only)}")
    trainer_options = TrainerOptions(options.out, options.start_directory, options.distill_features)
    with join_process_group() as context:
        Trainer(data, phases, trainer_options, context).run()
    if context.is_main_process:
        print(f"the weights are in {options.out}; use them with --weights {options.out}")
    return 0
