"""A self-contained HTML page with a timeline for each hand and a thumbnail of each interaction."""

import base64
import html
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from string import Template

import cv2

from hoi_perception.core.array_types import Image
from hoi_perception.core.boxes import get_center, get_long_side
from hoi_perception.hands import SIDES, FrameResult, Hand, InteractionEvent, Side
from hoi_perception.visualization.overlay import draw_overlay
from hoi_perception.visualization.timeline import InteractionBar, Timeline, format_time
from hoi_perception.visualization.transforms import compute_centering_transform

TEMPLATE_PATH = Path(__file__).with_name("report.html")
THUMBNAIL_SIZE_PX = 220
MAX_THUMBNAIL_COUNT = 500  # bounds the memory and the page; later interactions get only a caption
THUMBNAIL_DELAY_S = 0.4  # after an interaction's start; a shorter interaction uses its last frame


@dataclass
class _OpenInteraction:
    offset_s: float  # on the timeline
    start_s: float
    # The frame for the thumbnail
    image: Image
    result: FrameResult
    hand: Hand


@dataclass(frozen=True)
class _CompletedInteraction:
    offset_s: float
    end_event: InteractionEvent
    thumbnail_base64: str | None


class HtmlReport:
    """Memory grows with the number of interactions, not with the number of frames."""

    def __init__(self, title: str, contact_threshold: float) -> None:
        self._title = title
        self._contact_threshold = contact_threshold
        self._timeline = Timeline()
        self._camera_state_counts: Counter[str] = Counter()
        self._open: dict[Side, _OpenInteraction] = {}
        self._completed: list[_CompletedInteraction] = []

    def add_result(self, result: FrameResult, image: Image) -> None:
        self._timeline.add_result(result)
        self._camera_state_counts[result.camera] += 1
        hands = {hand.side: hand for hand in result.hands}
        for event in result.events:
            side = event.segment.side
            if event.kind == "start":
                self._open[side] = _OpenInteraction(
                    offset_s=self._timeline.elapsed_s,
                    start_s=result.time_s,
                    image=image,
                    result=result,
                    hand=hands[side],
                )
            else:
                ended = self._open.pop(side)
                thumbnail = _render_thumbnail(ended) if len(self._completed) < MAX_THUMBNAIL_COUNT else None
                self._completed.append(_CompletedInteraction(ended.offset_s, event, thumbnail))
        for side, interaction in self._open.items():
            if side in hands and interaction.result.time_s <= interaction.start_s + THUMBNAIL_DELAY_S:
                interaction.image = image
                interaction.result = result
                interaction.hand = hands[side]

    def render_page(self) -> str:
        interactions = dict(enumerate(sorted(self._completed, key=lambda interaction: interaction.offset_s), 1))
        summary = f"{self._camera_state_counts.total()} frame(s), {len(interactions)} interaction(s)."
        for state, frame_count in self._camera_state_counts.items():
            if state != "ok":
                summary += f" Camera {state} in {frame_count} frame(s)."
        return Template(TEMPLATE_PATH.read_text("utf-8")).substitute(
            title=html.escape(self._title),
            summary=summary,
            timelines="\n".join(self._render_timeline(side, interactions) for side in SIDES),
            cards="\n".join(_render_card(*item) for item in interactions.items()) or "<p>None.</p>",
        )

    def _render_timeline(self, side: Side, interactions: dict[int, _CompletedInteraction]) -> str:
        bars = [
            InteractionBar(number, interaction.offset_s, segment.end_s - segment.start_s)
            for number, interaction in interactions.items()
            if (segment := interaction.end_event.segment).side == side
        ]
        return f"<h2>{side.capitalize()} hand</h2>{self._timeline.render_svg(side, bars, self._contact_threshold)}"


def _render_thumbnail(interaction: _OpenInteraction) -> str:
    """Return a base64 JPEG of the overlay around the hand."""
    box = interaction.hand.box
    scale = THUMBNAIL_SIZE_PX / max(2.4 * get_long_side(box), 0.3 * min(interaction.result.size))
    overlay = draw_overlay(interaction.image, interaction.result, captions=False)
    transform = compute_centering_transform(get_center(box), scale, (THUMBNAIL_SIZE_PX, THUMBNAIL_SIZE_PX))
    thumbnail = cv2.warpAffine(overlay, transform, (THUMBNAIL_SIZE_PX, THUMBNAIL_SIZE_PX))
    _, jpeg = cv2.imencode(".jpg", thumbnail, [cv2.IMWRITE_JPEG_QUALITY, 80])
    return base64.b64encode(jpeg.tobytes()).decode()


def _render_card(number: int, interaction: _CompletedInteraction) -> str:
    segment = interaction.end_event.segment
    end_reason = str(interaction.end_event.reason).replace("_", " ")
    thumbnail = interaction.thumbnail_base64
    image = f'<img alt="Interaction {number}" src="data:image/jpeg;base64,{thumbnail}">' if thumbnail else ""
    return (
        f'<figure id="i{number}">{image}'
        f"<figcaption><b>{number}. {segment.side}</b> {format_time(segment.start_s)} to {format_time(segment.end_s)}"
        f"<br>mean contact {segment.confidence:.2f}<br>end: {end_reason}</figcaption></figure>"
    )
