"""The pipeline's settings, defined once for the command line, the nodes and the Python API."""

from dataclasses import dataclass, field, fields
from pathlib import Path

from hoi_perception.errors import InputError

SHIPPED_WEIGHTS = Path(__file__).with_name("weights")
DEFAULT_LOCALISER_SIZE = 288
MIN_FOV_DEG = 10  # a smaller value is probably in radians
MAX_FOV_DEG = 140  # a wider lens is far from a pinhole, and needs a calibration
NAMED_REGIONS = {"": "0,0,1,1", "left": "0,0,0.5,1", "right": "0.5,0,1,1", "top": "0,0,1,0.5", "bottom": "0,0.5,1,1"}


def define_setting[T](default: T, description: str) -> T:
    """Return a dataclass field that the command line and the nodes expose with `description`."""
    return field(default=default, metadata={"description": description})


def define_bounded_setting[T](default: T, minimum: float, maximum: float, description: str) -> T:
    """Return a setting whose value must lie between `minimum` and `maximum`, inclusive."""
    return field(default=default, metadata={"range": (minimum, maximum), "description": description})


def define_choice_setting(choices: tuple[str, ...], description: str) -> str:
    """Return a setting whose value must be one of `choices`. The first choice is the default."""
    return field(default=choices[0], metadata={"choices": choices, "description": description})


@dataclass(frozen=True)
class ValidatedSettings:
    """Base class that checks each field against its range or choices."""

    def __post_init__(self) -> None:
        for setting in fields(self):
            value = getattr(self, setting.name)
            if limits := setting.metadata.get("range"):
                minimum, maximum = limits
                if not minimum <= value <= maximum:
                    raise InputError(f"{setting.name} must be between {minimum} and {maximum}, got {value}")
            if (choices := setting.metadata.get("choices")) and str(value) not in choices:
                raise InputError(f"{setting.name} must be {', '.join(choices[:-1])} or {choices[-1]}, got {value!r}")


@dataclass(frozen=True)
class Settings(ValidatedSettings):
    """The settings of a `Pipeline`. docs/configuration.md explains each field.

    Raises:
        InputError: A value is out of range. The message names the setting and the value.
    """

    weights: str = define_setting("", "Directory written by hoi train; empty: the shipped weights")
    localiser_size: int = define_bounded_setting(
        DEFAULT_LOCALISER_SIZE, 32, 1024, "Width in pixels to which a 16:9 frame is resized for the localiser"
    )
    search_interval_s: float = define_bounded_setting(0.09, 0.0, 0.5, "Minimum time between two localiser runs")
    min_confidence: float = define_bounded_setting(0.75, 0.01, 0.99, "Minimum confidence of a reported hand")
    contact_threshold: float = define_bounded_setting(
        0.58, 0.1, 0.9, "Filtered contact probability above which a hand is interacting"
    )
    window_s: float = define_bounded_setting(0.5, 0.0, 2.0, "Length of the temporal filter; 0 disables it")
    hand_length_m: float = define_bounded_setting(
        0.175, 0.08, 0.3, "Distance from the wrist to the tip of the straight middle finger"
    )
    latent_model: bool = define_setting(default=True, description="Correct low-confidence 2D joints by the hand model")
    mirrored: bool = define_setting(default=False, description="The camera mirrors its image, as selfie cameras do")
    device: str = define_choice_setting(("cpu", "cuda"), "Inference device: cpu, or cuda with onnxruntime-gpu")
    model: str = define_choice_setting(
        ("fast", "accurate"), "Grasp network: fast, or accurate with weights that include it"
    )
    fixed_camera: bool = define_setting(
        default=False, description="The camera has no wearer: accept hands from any direction, never auto-rotate"
    )
    rotation: str | int = define_choice_setting(
        ("auto", "0", "90", "180", "270"), "Clockwise degrees that make the image upright: auto, 0, 90, 180 or 270"
    )
    region: str = define_setting(
        "", "Part of the frame to process: left, right, top, bottom, or x1,y1,x2,y2 as fractions; empty: all"
    )
    fov: float = define_setting(
        0.0, "Field of view in degrees across the frame's width, for a camera without a calibration; 0: unknown"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.fov and not MIN_FOV_DEG <= self.fov <= MAX_FOV_DEG:
            raise InputError(f"fov must be between {MIN_FOV_DEG} and {MAX_FOV_DEG} degrees, or 0, got {self.fov}")
        parse_region(self.region)

    @property
    def weights_directory(self) -> Path:
        """The directory that holds the ONNX graphs."""
        return Path(self.weights).expanduser() if self.weights else SHIPPED_WEIGHTS


def parse_region(region: str) -> tuple[float, float, float, float]:
    """Return the `region` setting as x1, y1, x2, y2 in fractions of the frame's width and height."""
    error = InputError(
        f"region must be left, right, top, bottom, or x1,y1,x2,y2 as increasing fractions from 0 to 1, got {region!r}"
    )
    try:
        x1, y1, x2, y2 = map(float, NAMED_REGIONS.get(str(region), str(region)).split(","))
    except ValueError:
        raise error from None
    if not (0 <= x1 < x2 <= 1 and 0 <= y1 < y2 <= 1):
        raise error
    return x1, y1, x2, y2
