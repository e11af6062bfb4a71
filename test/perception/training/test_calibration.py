import numpy as np
import pytest

from hoi_perception.errors import InputError
from hoi_perception.training import calibration
from hoi_perception.training.data.inference import HandQuery, predict_hands
from hoi_perception.training.networks.accurate import TransformerHandNetwork
from hoi_perception.training.networks.hand import HandNetwork
from hoi_perception.training.recipe import AblationConfig


def test_fit_platt_scaling_unbalanced_classes_recovers_balanced_log_odds():
    # For unit Gaussians at -1 and 1, the balanced log-odds of x are 2x. The logits are 2x + 1.
    rng = np.random.default_rng(0)
    is_contact = rng.random(20000) < 0.8
    logits = 2 * rng.normal(np.where(is_contact, 1, -1)) + 1
    assert calibration.fit_platt_scaling(logits, is_contact) == pytest.approx((1, -1), abs=0.15)


def test_fit_platt_scaling_one_class_raises():
    with pytest.raises(InputError, match="both free hands and hands in contact"):
        calibration.fit_platt_scaling(np.ones(5), np.ones(5, bool))


@pytest.mark.parametrize(
    "create_network", [lambda: HandNetwork(AblationConfig()), lambda: TransformerHandNetwork(width=64, grid_size=4)]
)
def test_calibrate_contact_applies_scaling_to_output(store, create_network, monkeypatch):
    monkeypatch.setattr(calibration, "fit_platt_scaling", lambda *_: (2.0, -1.0))
    network = create_network().eval()
    queries = [HandQuery(store.frames[0], store.frames[0].hands[0].label.box, "right")]
    (before,) = predict_hands(store, queries, network)
    calibration.calibrate_contact(network, store, store.frames)
    (after,) = predict_hands(store, queries, network)
    assert after.contact_logit == pytest.approx(2 * before.contact_logit - 1, abs=0.03)
