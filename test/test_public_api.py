"""Names that users' programs, scripts and launch files depend on. Adding a name is safe; removing one breaks them."""

import dataclasses
import inspect
import pkgutil
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
HOI = "hoi_perception.cli.main:main"
HOI_CAPTURE = "hoi_capture.cli.main:main"

MEMBERS = {
    "hoi_perception.pipeline:Pipeline": "run process finish",
    "hoi_perception.pipeline:Settings": "weights localiser_size search_interval_s min_confidence contact_threshold "
    "window_s hand_length_m latent_model mirrored device",
    "hoi_perception.hands:Frame": "index time_s image camera stamp_ns frame_id",
    "hoi_perception.hands:FrameResult": "index time_s size hands events camera stamp_ns frame_id",
    "hoi_perception.hands:Hand": "side track confidence box joints joints_3d contact interacting object_box wrist "
    "pinch_m hand_mask object_mask",
    "hoi_perception.hands:Mask": "x y pixels box full_frame",
    "hoi_perception.hands:Wrist": "position_m orientation_xyzw",
    "hoi_perception.hands:Segment": "side track start_s end_s start_frame end_frame confidence",
    "hoi_perception.hands:InteractionEvent": "kind segment",
    "hoi_capture.settings:RigSettings": "cameras cube out calibrations slop_s",
    "hoi_capture.settings:LabelSettings": "weights max_error_mm max_shift_mm",
}
LEADING_PARAMETERS = {
    "hoi_perception.io:open_footage": "source fps camera topic start_s end_s",
    "hoi_perception.io.calibration:read_calibration": "source",
    "hoi_perception.teleop:joints_in_wrist": "hand",
    "hoi_perception.pipeline:Pipeline": "settings",
    "hoi_perception.pipeline:Pipeline.run": "self frames",
    "hoi_perception.pipeline:Pipeline.process": "self image time_s camera",
    "hoi_perception.hands:Frame": "index time_s image camera",
    "hoi_perception.hands:Mask.full_frame": "self height width",
}
OPTIONS = {
    (HOI, "run"): "out masks overlay report bag force jobs ray fps camera topic start end weights localiser-size "
    "search-interval-s min-confidence contact-threshold window-s hand-length-m latent-model mirrored device",
    (HOI, "live"): "namespace composed params",
    (HOI, "play"): "namespace loop clock wait camera",
    (HOI, "demo"): "out",
    (HOI, "label"): "out every import",
    (HOI, "train"): "out from only steps recipe no-teacher",
    (HOI, "evaluate"): "results causal by-source json",
    (HOI, "experiment"): "out steps",
    (HOI_CAPTURE, "print"): "out",
    (HOI_CAPTURE, "cube"): "cube out",
    (HOI_CAPTURE, "live"): "params",
    (HOI_CAPTURE, "shoot"): "countdown samples",
    (HOI_CAPTURE, "review"): "out",
    (HOI_CAPTURE, "relabel"): "weights max-error-mm max-shift-mm",
}
LAUNCH_ARGUMENTS = {
    "perception": "namespace composed params_file use_sim_time",
    "replay": "bag topic",
    "capture": "params_file",
}
MESSAGE_FIELDS = {
    "Box": "float64 x1, float64 y1, float64 x2, float64 y2",
    "CameraPose": "std_msgs/Header header, string camera, bool valid, string problem, "
    "geometry_msgs/PoseWithCovariance pose, float32 residual_px, int32[] markers",
    "CameraPoseArray": "std_msgs/Header header, CameraPose[] cameras",
    "CameraStatus": "string OK=ok, string COVERED=covered, string FROZEN=frozen, string SILENT=silent, string "
    "STALLED=stalled, string DISABLED=disabled, std_msgs/Header header, string state",
    "CaptureSample": "std_msgs/Header header, string path, string side, geometry_msgs/Point[21] joints, string[]"
    " cameras, float32[] errors_mm",
    "Crop": "float64 centre_x, float64 centre_y, float64 hand_size, bool mirrored",
    "HandPose": "string side, uint32 track, float32 confidence, Box box, Joint[21] joints, "
    "geometry_msgs/Point[21] joints_3d, Crop crop, bool has_wrist, geometry_msgs/Pose wrist",
    "HandPoseArray": "std_msgs/Header header, HandPose[] hands",
    "HandRegion": "Box box, float32 score, float32 right_probability",
    "HandRegionArray": "std_msgs/Header header, bool searched, HandRegion[] regions",
    "HandState": "std_msgs/Header header, bool visible, string side, uint32 track, float32 confidence, Box "
    "box, Joint[21] joints, geometry_msgs/Point[21] joints_3d, float32 contact, bool "
    "interacting, Mask hand_mask, bool has_object, Box object_box, Mask object_mask, bool "
    "has_wrist, geometry_msgs/Pose wrist, float32 pinch",
    "HandStateArray": "std_msgs/Header header, HandState[] hands, string camera",
    "InteractionEvent": "string START=start, string END=end, std_msgs/Header header, string kind, string side, "
    "uint32 track, builtin_interfaces/Time start, builtin_interfaces/Time end, float32 "
    "confidence, string id",
    "Joint": "float64 x, float64 y, float64 confidence",
    "Mask": "uint32 x, uint32 y, uint32 width, uint32 height, uint32[] runs",
}


@pytest.mark.parametrize(("name", "expected"), MEMBERS.items(), ids=MEMBERS)
def test_public_class_keeps_members(name, expected):
    public_class = pkgutil.resolve_name(name)
    fields = dataclasses.fields(public_class) if dataclasses.is_dataclass(public_class) else ()
    assert {*dir(public_class), *(field.name for field in fields)} >= set(expected.split())


@pytest.mark.parametrize(("name", "expected"), LEADING_PARAMETERS.items(), ids=LEADING_PARAMETERS)
def test_public_callable_keeps_leading_parameters(name, expected):
    parameters = list(inspect.signature(pkgutil.resolve_name(name)).parameters)
    assert parameters[: len(expected.split())] == expected.split()


def test_input_error_is_value_error():
    assert issubclass(pkgutil.resolve_name("hoi_perception.errors:InputError"), ValueError)


@pytest.mark.ros
@pytest.mark.parametrize("name", ["ros_session", "spinning"])
def test_session_module_keeps_names_used_by_examples(name):
    assert callable(pkgutil.resolve_name(f"hoi_perception.nodes.session:{name}"))


@pytest.mark.parametrize(("program", "command"), OPTIONS)
def test_command_keeps_options(program, command, capsys):
    with pytest.raises(SystemExit, match="0"):
        pkgutil.resolve_name(program)([command, "--help"])
    assert set(re.findall(r"--([\w-]+)", capsys.readouterr().out)) >= set(OPTIONS[program, command].split())


def test_makefile_keeps_targets():
    targets = set(re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE))
    assert targets >= {"demo", "setup", "setup-train", "test", "benchmark"}


@pytest.mark.parametrize(
    "name", ["capture.yaml", "large_frames.xml", "perception.rviz", "perception.yaml", "recipe.yaml"]
)
def test_config_directory_keeps_file(name):
    assert (ROOT / "config" / name).is_file()


@pytest.mark.parametrize(("name", "expected"), LAUNCH_ARGUMENTS.items(), ids=LAUNCH_ARGUMENTS)
def test_launch_file_keeps_arguments(name, expected):
    text = (ROOT / f"launch/{name}.launch.py").read_text()
    assert set(re.findall(r'DeclareLaunchArgument\(\s*"(\w+)"', text)) >= set(expected.split())


@pytest.mark.parametrize(("name", "expected"), MESSAGE_FIELDS.items(), ids=MESSAGE_FIELDS)
def test_message_keeps_fields_and_constants(name, expected):
    lines = (ROOT / f"hoi_msgs/msg/{name}.msg").read_text().replace('"', "").splitlines()
    declarations = {" ".join(line.partition("#")[0].split()) for line in lines}
    # A field may gain a default value, which follows its type and name.
    assert {" ".join(declaration.split()[:2]) for declaration in declarations} >= set(expected.split(", "))
