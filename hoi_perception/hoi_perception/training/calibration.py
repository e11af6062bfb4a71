"""Platt scaling of the contact logit on held-out frames, so that `contact_threshold` means the same for every model."""

import logging
from collections.abc import Sequence

import numpy as np
import torch
from scipy.optimize import minimize

from hoi_perception.core.array_types import Array
from hoi_perception.errors import InputError
from hoi_perception.training.data.frame_store import FrameStore, StoredFrame
from hoi_perception.training.data.inference import HandQuery, predict_hands
from hoi_perception.training.networks.accurate import TransformerHandNetwork
from hoi_perception.training.networks.hand import HandNetwork

logger = logging.getLogger(__name__)

PRIOR_WEIGHT = 0.01  # pulls towards the identity, which keeps the fit finite on separable data


def fit_platt_scaling(logits: Array, is_contact: Array) -> tuple[float, float]:
    """Return the scale and offset that minimize cross-entropy, with equal weight on contact and free hands."""
    if is_contact.all() or not is_contact.any():
        raise InputError("the calibration directories must contain both free hands and hands in contact")

    def compute_loss(parameters: Array) -> float:
        scale, offset = parameters
        calibrated = scale * logits + offset
        cross_entropy = (
            np.logaddexp(0, -calibrated[is_contact]).mean() + np.logaddexp(0, calibrated[~is_contact]).mean()
        )
        return float(cross_entropy + PRIOR_WEIGHT * ((scale - 1) ** 2 + offset**2))

    scale, offset = minimize(compute_loss, np.array([1.0, 0.0])).x
    return float(scale), float(offset)


@torch.no_grad()
def calibrate_contact(
    network: HandNetwork | TransformerHandNetwork, store: FrameStore, frames: Sequence[StoredFrame]
) -> None:
    """Fit the scaling on the hands of `frames` and fold it into the network's output layers."""
    hands = [(frame, hand.label) for frame in frames for hand in frame.hands if hand.label.state != "unsure"]
    predictions = predict_hands(store, [HandQuery(frame, label.box, label.side) for frame, label in hands], network)
    logits = np.array([prediction.contact_logit for prediction in predictions])
    is_contact = np.array([label.state == "contact" for _, label in hands], bool)
    scale, offset = fit_platt_scaling(logits, is_contact)
    is_correct = (scale * logits + offset > 0) == is_contact
    logger.info(
        "calibrated contact on %d hands: scale %.2f, offset %.2f, balanced accuracy %.3f",
        len(hands),
        scale,
        offset,
        (is_correct[is_contact].mean() + is_correct[~is_contact].mean()) / 2,
    )
    layers = network.get_contact_layers()
    for layer in layers:
        layer.get_parameter("weight")[0] *= scale
        bias = layer.get_parameter("bias")
        bias[0] = scale * bias[0] + offset / len(layers)
