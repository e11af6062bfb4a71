"""Writes each recording's interactions as an ELAN annotation file (EAF 3.0)."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from hoi_perception.archive.archive import Archive, ArchiveEntry
from hoi_perception.archive.generated_files import write_generated_file
from hoi_perception.archive.interactions import Interaction, filter_by_side
from hoi_perception.core.text import escape_undecodable
from hoi_perception.errors import InputError
from hoi_perception.hands import SIDES
from hoi_perception.io.sources.video import VIDEO_SUFFIXES

SCHEMA_ATTRIBUTES = {
    "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
    "xsi:noNamespaceSchemaLocation": "http://www.mpi.nl/tools/elan/EAFv3.0.xsd",
}
LINGUISTIC_TYPE = "interaction"
XML_FORBIDDEN_CHARACTERS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
TIER_VALUES: dict[str, Callable[[Interaction], str]] = {
    "object": lambda interaction: interaction.label,
    "grasp": lambda interaction: interaction.grasp or "",
}


def export_elan(archive: Archive, directory: Path) -> list[Path]:
    paths = []
    for entry in archive.entries:
        path = directory / f"{entry.recording.name}.eaf"
        document = _build_document(entry, path)
        indent(document)
        paths.append(write_generated_file(path, tostring(document, "UTF-8", xml_declaration=True)))
    return paths


def _build_document(entry: ArchiveEntry, path: Path) -> Element:
    date = datetime.fromtimestamp(entry.recording.jsonl_path.stat().st_mtime, UTC).isoformat(timespec="seconds")
    document = Element("ANNOTATION_DOCUMENT", SCHEMA_ATTRIBUTES, AUTHOR="hoi", DATE=date, FORMAT="3.0", VERSION="3.0")
    header = SubElement(document, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
    with suppress(InputError, OSError):  # ELAN can link the video later
        _link_video(header, entry.recording.find_footage(), path)
    time_order = SubElement(document, "TIME_ORDER")
    for side in SIDES:
        for tier_name, get_value in TIER_VALUES.items():
            tier = SubElement(document, "TIER", LINGUISTIC_TYPE_REF=LINGUISTIC_TYPE, TIER_ID=f"{side} {tier_name}")
            for interaction in filter_by_side(entry.interactions, side):
                _add_annotation(tier, time_order, interaction, get_value(interaction))
    time_order[:] = sorted(time_order, key=lambda slot: int(slot.attrib["TIME_VALUE"]))
    SubElement(header, "PROPERTY", NAME="lastUsedAnnotationId").text = str(len(time_order) // 2)
    SubElement(
        document,
        "LINGUISTIC_TYPE",
        GRAPHIC_REFERENCES="false",
        LINGUISTIC_TYPE_ID=LINGUISTIC_TYPE,
        TIME_ALIGNABLE="true",
    )
    return document


def _link_video(header: Element, footage_paths: list[Path], path: Path) -> None:
    """ELAN plays neither bags, directories of frames, nor consecutive chapters."""
    video_path, *later_chapters = footage_paths
    if video_path.suffix.lower() in VIDEO_SUFFIXES and not later_chapters:
        SubElement(
            header,
            "MEDIA_DESCRIPTOR",
            MEDIA_URL=video_path.as_uri(),
            MIME_TYPE="video/mp4" if video_path.suffix.lower() == ".mp4" else "video/*",
            RELATIVE_MEDIA_URL=_to_xml_text(f"./{os.path.relpath(video_path, path.parent)}"),
        )


def _add_annotation(tier: Element, time_order: Element, interaction: Interaction, value: str) -> None:
    start_ms = round(1000 * interaction.start_s)
    end_ms = max(round(1000 * interaction.end_s), start_ms + 1)  # ELAN rejects an empty interval
    attributes = {"ANNOTATION_ID": f"a{len(time_order) // 2 + 1}"}
    for number, time_ms in enumerate((start_ms, end_ms), 1):
        slot_id = f"ts{len(time_order) + 1}"
        SubElement(time_order, "TIME_SLOT", TIME_SLOT_ID=slot_id, TIME_VALUE=str(time_ms))
        attributes[f"TIME_SLOT_REF{number}"] = slot_id
    annotation = SubElement(SubElement(tier, "ANNOTATION"), "ALIGNABLE_ANNOTATION", attributes)
    SubElement(annotation, "ANNOTATION_VALUE").text = _to_xml_text(value)


def _to_xml_text(text: str) -> str:
    return XML_FORBIDDEN_CHARACTERS.sub(" ", escape_undecodable(text))
