"""Splits a recording into batches of frames under a memory budget."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from hoi_perception.hands import Frame

MAX_BATCHES_IN_FLIGHT = 5  # enough to keep the cores busy while the stages' run times vary


class BatchPolicy(NamedTuple):
    max_frames: int
    max_bytes: int

    def split_frames(self, frames: Iterable[Frame]) -> Iterator[list[Frame]]:
        """Yield batches of consecutive frames that have the same image size."""
        batch: list[Frame] = []
        for frame in frames:
            if batch and frame.image.shape != batch[0].image.shape:
                yield batch
                batch = []
            batch.append(frame)
            if len(batch) == self.max_frames or (len(batch) + 1) * frame.image.nbytes > self.max_bytes:
                yield batch
                batch = []
        if batch:
            yield batch

    def compute_cost(self, batch: list[Frame]) -> float:
        """Return the batch's fraction of the budget. A frame over `max_bytes` costs more, but two always fit."""
        return min(max(batch[0].image.nbytes / self.max_bytes, 1) / MAX_BATCHES_IN_FLIGHT, 0.5)


BATCH_POLICIES = {
    "cpu": BatchPolicy(max_frames=4, max_bytes=8 << 20),
    "cuda": BatchPolicy(max_frames=16, max_bytes=48 << 20),
}
