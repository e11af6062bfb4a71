import pytest

from hoi_perception.errors import InputError
from hoi_perception.settings import Settings


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"window_s": float("nan")}, r"window_s must be between 0\.0 and 2\.0, got nan"),
        ({"device": "tpu"}, "device must be cpu or cuda, got 'tpu'"),
        ({"model": "best"}, "model must be fast or accurate, got 'best'"),
        ({"rotation": 45}, "rotation must be auto, 0, 90, 180 or 270, got 45"),
        ({"region": "middle"}, "region must be .* got 'middle'"),
        ({"region": "0,0,640,360"}, "region must be .* fractions from 0 to 1"),
        ({"region": "0.5,0,0.5,1"}, "region must be .* increasing"),
        ({"region": "0,0,nan,1"}, "region must be"),
    ],
)
def test_settings_invalid_value_names_setting(values, message):
    with pytest.raises(InputError, match=message):
        Settings(**values)
