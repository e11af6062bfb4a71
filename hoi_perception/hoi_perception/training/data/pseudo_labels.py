"""Finds the hands of unlabeled frames. Their masks, joints and contact come from the teacher at each training step."""

from collections.abc import Sequence

from torch import nn

from hoi_perception.core import boxes
from hoi_perception.io.labels import ContactState, LabeledHand
from hoi_perception.training.data.frame_store import MAX_HANDS, FrameStore, StoredFrame, StoredHand
from hoi_perception.training.data.inference import HandQuery, detect_regions, predict_hands

MIN_PROPOSAL_SCORE = 0.12
MIN_ACCEPTED_SCORE = 0.25
MAX_REJECTED_SCORE = 0.5
MIN_ACCEPTED_PRESENCE_LOGIT = 1.5
MIN_SAME_SIDE_LOGIT = -0.5
MIN_BOX_AREA_PX = 64
DUPLICATE_OVERLAP = 0.8


def add_pseudo_labels(
    store: FrameStore, frames: Sequence[StoredFrame], localiser: nn.Module, teacher: nn.Module
) -> None:
    """Set `hands` of `frames` to the localiser's proposals that the teacher confirms.

    A frame with a proposal that is neither confirmed nor clearly false is marked incomplete.
    """
    regions = detect_regions(store, frames, localiser, MIN_PROPOSAL_SCORE)
    proposals = [(frame, region) for frame in frames for region in regions[frame]]
    queries = [HandQuery(frame, region.box, region.likely_side) for frame, region in proposals]
    for frame in frames:
        frame.hands = ()
        frame.is_complete = True
    for (frame, region), query, prediction in zip(
        proposals, queries, predict_hands(store, queries, teacher), strict=True
    ):
        if any(
            boxes.compute_intersection_over_smaller(prediction.box, hand.label.box) > DUPLICATE_OVERLAP
            for hand in frame.hands
        ):
            continue
        is_confirmed = (
            region.score > MIN_ACCEPTED_SCORE
            and prediction.presence_logit > MIN_ACCEPTED_PRESENCE_LOGIT
            and prediction.same_side_logit > MIN_SAME_SIDE_LOGIT
            and boxes.compute_area(prediction.box) > MIN_BOX_AREA_PX
        )
        if is_confirmed and len(frame.hands) < MAX_HANDS:
            # The state only sets how often the hand is sampled.
            state: ContactState = "contact" if prediction.contact_logit > 0 else "free"
            label = LabeledHand(side=query.side, box=prediction.box, state=state, contact_weight=0.0)
            frame.hands += (StoredHand(label, is_other=frame.file.first_person and region.other_probability > 0.5),)
        elif region.score > MAX_REJECTED_SCORE or prediction.presence_logit > 0:
            frame.is_complete = False
