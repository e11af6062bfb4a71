import os
from pathlib import Path

import pytest

from hoi_perception.nodes.environment import use_large_frame_profile
from support.cli import REPOSITORY_ROOT


@pytest.mark.parametrize(
    "variables",
    [
        {"FASTDDS_DEFAULT_PROFILES_FILE": "custom.xml"},
        {"FASTRTPS_DEFAULT_PROFILES_FILE": "custom.xml"},
        {"FASTDDS_BUILTIN_TRANSPORTS": "LARGE_DATA"},
        {"ROS_LOCALHOST_ONLY": "1"},
    ],
)
def test_large_frame_profile_user_configured_transports_changes_nothing(monkeypatch, variables):
    monkeypatch.setattr(os, "environ", dict(variables))
    use_large_frame_profile()
    assert os.environ == variables


@pytest.mark.parametrize(
    ("library", "variable"),
    [("libfastdds.so", "FASTDDS_DEFAULT_PROFILES_FILE"), ("libfastrtps.so", "FASTRTPS_DEFAULT_PROFILES_FILE")],
)
def test_large_frame_profile_default_sets_variable_of_installed_fast_dds(monkeypatch, tmp_path, library, variable):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib" / library).touch()
    monkeypatch.setattr("sys.prefix", str(tmp_path))
    monkeypatch.setattr(os, "environ", {})
    use_large_frame_profile()
    assert list(os.environ) == [variable]
    assert Path(os.environ[variable]).read_text() == (REPOSITORY_ROOT / "config/large_frames.xml").read_text()
