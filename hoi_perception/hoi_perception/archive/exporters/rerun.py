"""Writes each recording as a Rerun file: frames, skeletons, boxes, contact and interactions on one timeline."""

import logging
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import rerun as rr

from hoi_perception.archive.archive import Archive, ArchiveEntry
from hoi_perception.archive.interactions import Interaction, InteractionIndex
from hoi_perception.archive.recordings import pair_frames
from hoi_perception.conversions.viewer_messages import BONE_END_POINTS
from hoi_perception.core.array_types import Image
from hoi_perception.core.text import escape_undecodable
from hoi_perception.errors import InputError
from hoi_perception.hands import SIDES, Side
from hoi_perception.io.writers.records import Record
from hoi_perception.jobs.progress import show_progress
from hoi_perception.system.atomic import write_atomically
from hoi_perception.visualization.overlay import OBJECT_COLOR, SIDE_COLORS

logger = logging.getLogger(__name__)

BONES = np.reshape(BONE_END_POINTS, (-1, 2))
JPEG_QUALITY = 75


def export_rerun(archive: Archive, directory: Path) -> list[Path]:
    paths = []
    for entry in archive.entries:
        path = directory / f"{entry.recording.name}.rrd"
        path.parent.mkdir(parents=True, exist_ok=True)
        with write_atomically(path) as partial_path, rr.RecordingStream("hoi") as stream:
            stream.save(partial_path)
            stream.send_recording_name(escape_undecodable(entry.recording.source))
            _log_entry(stream, entry)
            stream.disconnect()
        paths.append(path)
    return paths


def _log_entry(stream: rr.RecordingStream, entry: ArchiveEntry) -> None:
    stream.log("optical_frame", rr.ViewCoordinates.RDF, static=True)
    interaction_index = InteractionIndex(entry.interactions)
    previous_sides: set[Side] = set()
    for record, image in show_progress(_read_records_with_images(entry), entry.recording.name, None, "frame"):
        stream.set_time("time", duration=record["time"])
        stream.set_time("frame", sequence=record["frame"])
        if image is not None:
            _, jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
            stream.log("image", rr.EncodedImage(contents=jpeg.tobytes(), media_type="image/jpeg"))
        hands = {hand["side"]: hand for hand in record["hands"]}
        for side in SIDES:
            if side in hands:
                _log_hand(stream, hands[side], interaction_index.find_interaction(side, record["time"]))
            elif side in previous_sides:
                for parent in ("image", "optical_frame", "contact"):
                    stream.log(f"{parent}/{side}", rr.Clear(recursive=True))
        previous_sides = set(hands)
    stream.reset_time()
    for interaction in entry.interactions:
        stream.set_time("time", duration=interaction.start_s)
        text = f"{interaction.side} hand, {interaction.label}, {interaction.duration_s:.1f} s"
        stream.log("interactions", rr.TextLog(text))


def _read_records_with_images(entry: ArchiveEntry) -> Iterator[tuple[Record, Image | None]]:
    records = entry.recording.read_records()
    try:
        source = entry.recording.open_footage()
    except InputError as error:
        logger.warning("%s, so its export has no images", error)
        return ((record, None) for record in records)
    return ((record, frame.image) for frame, record in pair_frames(source, records, lambda record: record["frame"]))


def _log_hand(stream: rr.RecordingStream, hand: Record, interaction: Interaction | None) -> None:
    side = hand["side"]
    color_rgb = SIDE_COLORS[side][::-1]
    stream.log(f"contact/{side}", rr.Scalars(hand["contact"]))
    object_boxes = [hand["object_box"]] if interaction and hand.get("object_box") else []
    boxes = rr.Boxes2D(
        array=np.reshape(object_boxes, (-1, 4)),
        array_format=rr.Box2DFormat.XYXY,
        colors=OBJECT_COLOR[::-1],
        labels=[interaction.label] if interaction and object_boxes else [],
    )
    stream.log(f"image/{side}/object", boxes)
    if "joints" in hand:
        stream.log(f"image/{side}/skeleton", rr.LineStrips2D(np.array(hand["joints"])[BONES, :2], colors=color_rgb))
    wrist = hand.get("wrist")
    bones_m = np.add(hand["joints_3d"], wrist["position"])[BONES] if wrist else []
    stream.log(f"optical_frame/{side}", rr.LineStrips3D(bones_m, colors=color_rgb))
