import pytest

from hoi_capture.cli.main import main

pytestmark = pytest.mark.ros


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("/**: {ros__parameters: {max_eror_mm: 5.0}}", "did you mean 'max_error_mm'"),
        ("/**: {ros__parameters: {camera: [left, right]}}", "did you mean 'cameras'"),
        ("/rig/cube_poses: {ros__parameters: {slop_s: 0.1}}", "applies to none of the nodes"),
        ("slop_s: 0.1", "outside a node's section"),
    ],
)
def test_live_invalid_parameter_file_fails_with_cause(tmp_path, capsys, content, message):
    path = tmp_path / "parameters.yaml"
    path.write_text(content)
    assert main(["live", "--params", str(path)]) == 1
    assert message in capsys.readouterr().err
