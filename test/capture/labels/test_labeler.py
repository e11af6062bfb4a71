from dataclasses import replace

import numpy as np
import pytest

from hoi_capture import transforms
from hoi_capture.errors import SampleRejectedError
from support import rig_scene
from support.rig_scene import HAND_IN_CUBE, POSES, compute_mask_iou, render_cube

COLOR_SCHEMES = {
    "light_on_blue": {"skin_bgr": rig_scene.LIGHT_SKIN_BGR, "screen_bgr": rig_scene.BLUE_BGR},
    "dark_on_green": {"skin_bgr": rig_scene.DARK_SKIN_BGR, "screen_bgr": rig_scene.GREEN_BGR},
}


@pytest.fixture(scope="module", params=COLOR_SCHEMES)
def labeled_scene(request, labeler):
    """The labels and the renderings of a sample in which cam0 moved slightly between the captures."""
    camera_motion = transforms.vector_to_transform(np.array([0.02, -0.03, 0.02, 0.005, 0, 0]))
    bare_poses = POSES | {"cam0": camera_motion @ POSES["cam0"]}
    pair, renderings = rig_scene.render_capture_pair(bare_poses, **COLOR_SCHEMES[request.param])
    return labeler.compute_labels(pair), renderings


def test_labeler_rendered_sample_labels_right_hand_in_all_views(labeled_scene):
    labels, _ = labeled_scene
    assert labels.side == "right"
    assert labels.with_object.keys() == POSES.keys()


def test_labeler_rendered_sample_joints_match_ground_truth(labeled_scene):
    labels, _ = labeled_scene
    errors_m = np.linalg.norm(labels.triangulation.joints_m - rig_scene.get_ground_truth_joints(), axis=1)
    assert np.nanmean(errors_m) < 0.01


@pytest.mark.parametrize("camera_name", POSES)
def test_labeler_rendered_sample_masks_match_ground_truth(labeled_scene, camera_name):
    labels, renderings = labeled_scene
    hand = labels.with_object[camera_name].hand
    assert compute_mask_iou(hand.hand_mask, renderings[camera_name].hand_mask) > 0.9
    assert compute_mask_iou(hand.object_mask, renderings[camera_name].object_mask) > 0.9


def test_labeler_rendered_sample_states_are_contact_then_free(labeled_scene):
    labels, _ = labeled_scene
    assert {label.hand.state for label in labels.with_object.values()} == {"contact"}
    assert {label.hand.state for label in labels.bare.values()} == {"free"}


@pytest.mark.parametrize("translation_m", [(0.012, 0, 0), (0, 0.012, 0), (0, 0, 0.02)])
def test_labeler_moved_hand_is_rejected(labeler, capture_pair, translation_m):
    hand_in_cube = HAND_IN_CUBE @ transforms.build_transform(np.eye(3), translation_m)
    bare_views = rig_scene.create_views(rig_scene.render_views(with_object=False, hand_in_cube=hand_in_cube))
    with pytest.raises(SampleRejectedError, match=r"the hand moved between the two shots, by \d+ mm"):
        labeler.compute_labels(replace(capture_pair, bare=bare_views))


def test_labeler_hand_in_one_view_is_rejected(labeler, capture_pair):
    blank_views = {name: replace(view, image=np.zeros_like(view.image)) for name, view in capture_pair.bare.items()}
    pair = replace(capture_pair, bare=blank_views | {"cam0": capture_pair.bare["cam0"]})
    with pytest.raises(SampleRejectedError, match=r"too few views.*cam1: no hand is detected"):
        labeler.compute_labels(pair)


@pytest.mark.parametrize("flipped_bits", [0, 1], ids=["identical_images", "sensor_noise"])
def test_labeler_no_object_is_rejected(labeler, capture_pair, flipped_bits):
    views = {name: replace(view, image=view.image ^ flipped_bits) for name, view in capture_pair.bare.items()}
    with pytest.raises(SampleRejectedError, match="no view shows the hand with an object"):
        labeler.compute_labels(replace(capture_pair, with_object=views))


def test_labeler_no_screen_is_rejected(labeler, capture_pair):
    views = {name: replace(view, image=view.image[..., [2, 2, 2]]) for name, view in capture_pair.with_object.items()}
    with pytest.raises(SampleRejectedError, match="cam0: no green or blue screen"):
        labeler.compute_labels(replace(capture_pair, with_object=views))


def test_labeler_frozen_camera_is_excluded(labeler, capture_pair):
    frozen_view = {"cam3": capture_pair.with_object["cam0"]}
    pair = replace(
        capture_pair, with_object=capture_pair.with_object | frozen_view, bare=capture_pair.bare | frozen_view
    )
    labels = labeler.compute_labels(pair)
    assert labels.excluded_cameras == {"cam3": "the two images are identical"}
    assert labels.bare.keys() == POSES.keys()


def test_check_hand_visible_views_without_hand_are_rejected(labeler, capture_pair):
    views = {name: replace(view, image=render_cube(POSES[name])) for name, view in capture_pair.with_object.items()}
    with pytest.raises(SampleRejectedError, match="no hand is detected in any view"):
        labeler.check_hand_visible(views)
