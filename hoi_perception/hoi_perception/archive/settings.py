"""The options of an output directory's tables. They are stored, so that an update needs no arguments."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from hoi_perception.errors import InputError
from hoi_perception.settings import Settings, ValidatedSettings, define_bounded_setting

if TYPE_CHECKING:
    from datetime import tzinfo


@dataclass(frozen=True)
class ArchiveSettings(ValidatedSettings):
    min_duration_s: float = define_bounded_setting(0.6, 0.0, 3600.0, "Shorter interactions are omitted")
    max_gap_s: float = define_bounded_setting(0.75, 0.0, 3600.0, "Interactions this close in time are merged")
    contact_threshold: float | None = None  # None: the stored interactions
    timezone: str = ""  # an IANA name; empty: this machine's
    clips: bool = False
    report: bool = False
    names: tuple[str, ...] = ()  # empty: objects are not named

    def __post_init__(self) -> None:
        super().__post_init__()
        self.get_timezone()
        if self.contact_threshold is not None:
            Settings(contact_threshold=self.contact_threshold)

    @property
    def needs_footage(self) -> bool:
        return self.clips or self.report or bool(self.names)

    def get_timezone(self) -> tzinfo | None:
        """Return None for this machine's time zone, as `datetime.astimezone` expects."""
        from zoneinfo import ZoneInfo, ZoneInfoNotFoundError  # every command imports this module

        try:
            return ZoneInfo(self.timezone) if self.timezone else None
        except ZoneInfoNotFoundError, ValueError, OSError:
            raise InputError(f"timezone must be an IANA name such as Europe/London, got {self.timezone!r}") from None
