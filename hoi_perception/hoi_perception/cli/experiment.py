"""hoi experiment"""

import argparse
from pathlib import Path

from hoi_perception.cli.options import Subparsers, add_command, parse_positive_int
from hoi_perception.cli.train import add_teacher_option
from hoi_perception.errors import InputError
from hoi_perception.training.experiments import DEFAULT_STEPS, EXPERIMENTS


def add_commands(commands: Subparsers) -> None:
    parser = add_command(
        commands,
        "experiment",
        run_experiment_command,
        "Train and score the paper's variants of the method",
        single_threaded=False,
    )
    parser.add_argument("data", type=Path, metavar="DATA", help="a directory that holds train.jsonl and val.jsonl")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(EXPERIMENTS)} (default: all)")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="directory for weights and figures")
    parser.add_argument(
        "--steps", type=parse_positive_int, default=DEFAULT_STEPS, metavar="N", help="default: %(default)s"
    )
    add_teacher_option(parser)


def run_experiment_command(options: argparse.Namespace) -> int:
    from hoi_perception.training.experiment_runner import format_results_table, run_experiments

    if unknown := set(options.names) - EXPERIMENTS.keys():
        raise InputError(f"{min(unknown)}: no such experiment; there are {', '.join(EXPERIMENTS)}")
    run_experiments(
        options.names or list(EXPERIMENTS),
        options.data,
        options.out,
        options.steps,
        distill_features=options.distill_features,
    )
    print(format_results_table(options.out))
    return 0
