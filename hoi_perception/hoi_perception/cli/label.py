"""hoi label"""

import argparse
from pathlib import Path

from hoi_perception.cli.options import (
    Subparsers,
    add_command,
    add_setting_options,
    add_source_options,
    create_settings,
    create_source_options,
)
from hoi_perception.cli.reporting import process_inputs
from hoi_perception.errors import InputError


def add_commands(subparsers: Subparsers) -> None:
    summary = "Draft labels for your own footage, or import corrected ones"
    parser = add_command(subparsers, "label", label_footage, summary, single_threaded=False)
    parser.add_argument("inputs", nargs="*", metavar="INPUT", help="video, image, directory or bag")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="directory for images and labels")
    parser.add_argument("--every", type=float, default=0.5, metavar="S", help="seconds between labels (default: 0.5)")
    parser.add_argument(
        "--import", dest="coco_paths", type=Path, nargs="+", metavar="FILE", help="corrected COCO files"
    )
    add_source_options(parser)
    add_setting_options(parser)


def label_footage(options: argparse.Namespace) -> int:
    if bool(options.inputs) == bool(options.coco_paths):
        raise InputError("give either footage to label, or --import with corrected files")
    if not options.every >= 0:
        raise InputError(f"--every must be 0 or more, got {options.every}")
    from hoi_perception.labeling.dataset import LabelDataset
    from hoi_perception.pipeline import Pipeline

    dataset = LabelDataset(options.out)
    exit_status = 0
    if options.coco_paths:
        backup_path = dataset.import_corrections(options.coco_paths)
        print(f"corrected {dataset.labels_path}; the previous labels are in {backup_path}")
    else:
        settings = create_settings(options)
        pipeline = Pipeline(settings)
        source_options = create_source_options(options)
        inputs = dataset.register_inputs(options.inputs)
        exit_status = process_inputs(
            inputs, lambda job_input: dataset.add_drafts(job_input, source_options, options.every, settings, pipeline)
        )
    if dataset.frames:
        dataset.export_coco()
        print(f"{len(dataset.frames)} frame(s) in {dataset.labels_path}, and as COCO in {dataset.coco_directory}")
    return exit_status
