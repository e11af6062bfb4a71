"""A perception node's diagnostics: rates, latency, drops, and why it publishes nothing."""

import time
from collections import deque
from dataclasses import astuple, dataclass
from typing import Any, Self

from hoi_perception.nodes.diagnostics import DiagnosticReport
from hoi_perception.nodes.stages.base import UpstreamTopic
from hoi_perception.nodes.subscriptions import CameraSubscription
from hoi_perception.nodes.worker import LatestOnlyWorker

WINDOW_REPORT_COUNT = 3
LATENCY_SAMPLE_COUNT = 100
LATENCY_QUANTILES = {"latency_ms": 0.5, "latency_p95_ms": 0.95}
DROP_RATIO_THRESHOLD = 0.1
TRANSPORT_LOSS_REMEDY = (
    "start the camera's driver with FASTDDS_DEFAULT_PROFILES_FILE set to config/large_frames.xml, or make it reliable"
)


@dataclass(frozen=True)
class _Counts:
    time_s: float
    received: int
    lost_in_transport: int
    processed: int
    skipped: int
    unreadable: int
    late: int

    def __sub__(self, earlier: Self) -> Self:
        return type(self)(*(now - before for now, before in zip(astuple(self), astuple(earlier), strict=True)))

    def to_diagnostic_values(self) -> dict[str, int]:
        """The keys are public."""
        return {
            "received": self.received,
            "lost_in_transport": self.lost_in_transport,
            "answered": self.processed,
            "skipped": self.skipped,
            "unreadable": self.unreadable,
            "late": self.late,
        }


class HealthMonitor:
    def __init__(
        self, camera: CameraSubscription, worker: LatestOnlyWorker[Any], upstream: UpstreamTopic | None
    ) -> None:
        self._camera = camera
        self._worker = worker
        self._upstream = upstream
        self.received_count = 0
        self.late_count = 0
        self._processed_count = 0
        self._latencies_s = deque[float](maxlen=LATENCY_SAMPLE_COUNT)
        self._history = deque([self._get_counts()], maxlen=WINDOW_REPORT_COUNT)

    def record_processed(self, latency_s: float) -> None:
        self._processed_count += 1
        self._latencies_s.append(latency_s)

    def create_report(self, stage_values: dict[str, str], *, enabled: bool) -> DiagnosticReport:
        total = self._get_counts()
        recent = total - self._history[0]
        self._history.append(total)
        values: dict[str, object] = {
            "camera_hz": round(recent.received / recent.time_s, 1),
            "rate_hz": round(recent.processed / recent.time_s, 1),
        }
        if recent.processed and (latencies_s := sorted(self._latencies_s.copy())):
            for key, quantile in LATENCY_QUANTILES.items():
                values[key] = round(1000 * latencies_s[int(quantile * len(latencies_s))], 1)
        values |= total.to_diagnostic_values()
        values |= stage_values
        if not enabled:
            return DiagnosticReport("OK", "disabled through the enable service", values)
        if not recent.processed:
            return DiagnosticReport("ERROR", self._get_no_output_reason(recent), values)
        if warning := self._get_warning(recent, stage_values.get("camera", "ok")):
            return DiagnosticReport("WARN", warning, values)
        return DiagnosticReport("OK", "running", values)

    def _get_counts(self) -> _Counts:
        return _Counts(
            time_s=time.monotonic(),
            received=self.received_count,
            lost_in_transport=self._camera.lost_count,
            processed=self._processed_count,
            skipped=self._worker.skipped_count,
            unreadable=self._worker.failure_count,
            late=self.late_count,
        )

    def _get_no_output_reason(self, recent: _Counts) -> str:
        if recent.unreadable:
            return f"the images cannot be used: {self._worker.last_failure}"
        if recent.received:
            summary = f"received {recent.received} images in {recent.time_s:.1f} s"
            if not self._upstream:
                return f"{summary} but processed none"
            return (
                f"{summary} but no {self._upstream.name} with a matching stamp; "
                f"check that {self._upstream.node_name} is running"
            )
        if self._camera.is_best_effort:
            hint = f"if it is sending, its frames are lost in transport: {TRANSPORT_LOSS_REMEDY}"
            return f"{self._camera.no_data_reason}; {hint}"
        return self._camera.no_data_reason

    def _get_warning(self, recent: _Counts, camera_state: str) -> str | None:
        sent_count = recent.lost_in_transport + recent.received
        if self._camera.is_best_effort and recent.lost_in_transport > DROP_RATIO_THRESHOLD * sent_count:
            return f"{recent.lost_in_transport} of {sent_count} frames were lost in transport: {TRANSPORT_LOSS_REMEDY}"
        if camera_state != "ok":
            return f"the camera is {camera_state}"
        if recent.unreadable:
            return f"some images cannot be used: {self._worker.last_failure}"
        if recent.skipped > DROP_RATIO_THRESHOLD * recent.received:
            return "the camera is faster than this node, which skips to the newest image"
        return None
