"""hoi evaluate"""

import argparse
from pathlib import Path

from hoi_perception.cli.options import Subparsers, add_command, add_setting_options, create_settings


def add_commands(subparsers: Subparsers) -> None:
    parser = add_command(subparsers, "evaluate", evaluate_dataset, "Score the pipeline on labeled footage")
    parser.add_argument("labeled_path", type=Path, metavar="LABELED", help="a label file, or the directory beside it")
    mode_group = parser.add_mutually_exclusive_group()
    mode_group.add_argument(
        "--results", type=Path, metavar="DIR", help="score this output of `hoi run --masks` instead"
    )
    mode_group.add_argument("--causal", action="store_true", help="use the live nodes' filter, and time its events")
    parser.add_argument("--by-source", action="store_true", help="also score each directory of clips")
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_setting_options(parser)


def evaluate_dataset(options: argparse.Namespace) -> int:
    import json

    from hoi_perception.evaluation.evaluator import OVERALL_GROUP, evaluate_clips
    from hoi_perception.evaluation.predictions import predict_clip, read_predictions
    from hoi_perception.io.labels import read_labels
    from hoi_perception.jobs.result_store import ResultStore
    from hoi_perception.pipeline import Pipeline

    clips = read_labels(options.labeled_path)
    if options.results:
        store = ResultStore(options.results, list(clips))
        groups = evaluate_clips(clips, lambda media_path: read_predictions(store.find_jsonl_path(media_path)))
    else:
        pipeline = Pipeline(create_settings(options))
        groups = evaluate_clips(
            clips, lambda media_path: predict_clip(pipeline, clips[media_path], causal=options.causal)
        )
    if not options.by_source:
        groups = {OVERALL_GROUP: groups[OVERALL_GROUP]}
    if options.json:
        print(json.dumps(groups))
        return 0
    for group_name, metrics in groups.items():
        print(group_name, *(f"  {name:24}{value}" for name, value in metrics.items()), sep="\n")
    return 0
