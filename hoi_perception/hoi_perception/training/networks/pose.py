"""The pose head: heatmaps for 21 joints, and the box, presence and side that tracking needs."""

import torch
from torch import Tensor, nn

from hoi_perception.core.skeleton import JOINT_COUNT
from hoi_perception.pipeline.crop import CROP_SIZE_PX, get_cell_centers
from hoi_perception.training.networks.backbone import Encoder
from hoi_perception.training.networks.layers import InvertedBottleneck

GRID_SIZE = CROP_SIZE_PX // 8
PEAK_SHARPNESS = 4.0
PEAK_SIGMA = 0.13


def get_cell_positions() -> Tensor:
    """(GRID_SIZE * GRID_SIZE, 2) crop coordinates of the feature cells, row by row."""
    centers = torch.from_numpy(get_cell_centers(GRID_SIZE))
    return torch.cartesian_prod(centers, centers).flip(1)


class PoseHead(nn.Module):
    """Points are in crop coordinates. The 22nd heatmap is the attention with which the box is pooled."""

    cells: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.refine = InvertedBottleneck(Encoder.FINE_CHANNELS, Encoder.FINE_CHANNELS, 0, 3, 2)
        self.heatmaps = nn.Conv2d(Encoder.FINE_CHANNELS, JOINT_COUNT + 1, 1)
        self.confidence = nn.Conv2d(Encoder.FINE_CHANNELS, JOINT_COUNT, 1)
        self.corners = nn.Conv2d(Encoder.FINE_CHANNELS, 4, 1)
        self.verdicts = nn.Conv2d(Encoder.COARSE_CHANNELS, 2, 1)
        self.register_buffer("cells", get_cell_positions(), persistent=False)

    def _locate_peaks(self, heatmaps: Tensor) -> Tensor:
        """Return the soft argmax near each highest peak. That of a bimodal heatmap would lie between two fingers."""
        peaks = (PEAK_SHARPNESS * heatmaps).softmax(2) @ self.cells
        log_window = (peaks @ self.cells.T - self.cells.square().sum(1) / 2) / PEAK_SIGMA**2
        return (heatmaps + log_window).softmax(2) @ self.cells

    def forward(self, fine: Tensor, coarse: Tensor) -> dict[str, Tensor]:
        fine = self.refine(fine)
        heatmaps = self.heatmaps(fine).float().flatten(2)
        confidence = self.confidence(fine).float().flatten(2)
        corners = self.corners(fine).float().flatten(2)
        middle = slice(GRID_SIZE // 4 - 2, GRID_SIZE // 4 + 2)
        class_logits = self.verdicts(coarse).float()[:, :, middle, middle].mean((2, 3))
        with torch.autocast(fine.device.type, enabled=False):
            weights = heatmaps.softmax(2)
            points = weights @ self.cells
            joints = points[:, :JOINT_COUNT] if self.training else self._locate_peaks(heatmaps[:, :JOINT_COUNT])
        return {
            "heatmaps": heatmaps[:, :JOINT_COUNT],
            "joints": joints,
            "joint_logits": (weights[:, :JOINT_COUNT] * confidence).sum(2),
            "corners": points[:, JOINT_COUNT:] + 0.25 * (weights[:, JOINT_COUNT:] * corners).sum(2).view(-1, 2, 2),
            "class_logits": class_logits,  # a hand is at the center; it appears to be a right hand
        }
