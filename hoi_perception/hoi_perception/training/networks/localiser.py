"""The localiser: fully convolutional, from a downsampled frame to hand centers, boxes and the camera's viewpoint."""

import torch
from torch import Tensor, nn

from hoi_perception.training.networks.backbone import DISTILLED_CHANNELS, Encoder
from hoi_perception.training.networks.layers import InvertedBottleneck, create_conv_block

# Viewpoint classes 0 to 3 are a wearer's frame that np.rot90(frame, k) makes upright.
FIXED_CAMERA_CLASS = 4
VIEWPOINT_CHANNELS = 64


class ViewpointHead(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.features = create_conv_block(Encoder.COARSE_CHANNELS, VIEWPOINT_CHANNELS)
        self.classes = nn.Linear(2 * VIEWPOINT_CHANNELS, FIXED_CAMERA_CLASS + 1)

    def forward(self, coarse: Tensor) -> Tensor:
        features = self.features(coarse)
        # The maximum keeps the evidence of a small hand, which the mean dilutes.
        logits: Tensor = self.classes(torch.cat([features.mean((2, 3)), features.amax((2, 3))], 1))
        return logits.float()


class LocaliserNetwork(nn.Module):
    """Side and owner are separate from the center heatmap, so that uncertainty about them suppresses no hand.

    Outputs at stride 8: `logits` (hand center, right hand), `geometry` (center offset x and y, log width and height,
    in cells) and `other` (the logit that the hand is not a wearer's). `viewpoint` has one row of logits per image.
    """

    def __init__(self) -> None:
        super().__init__()
        self.encoder = Encoder()
        self.refine = InvertedBottleneck(Encoder.FINE_CHANNELS, Encoder.FINE_CHANNELS, 0, 3, 2)
        self.logits = nn.Conv2d(Encoder.FINE_CHANNELS, 2, 1)
        self.geometry = nn.Conv2d(Encoder.FINE_CHANNELS, 4, 1)
        self.to_teacher = nn.Conv2d(Encoder.COARSE_CHANNELS, DISTILLED_CHANNELS, 1)
        # New heads go last: Optimizer.load_state_dict relies on it.
        self.other = nn.Conv2d(Encoder.FINE_CHANNELS, 1, 1)
        self.viewpoint = ViewpointHead()
        self.logits.bias = nn.Parameter(torch.tensor([-4.0, 0.0]))
        self.geometry.bias = nn.Parameter(torch.tensor([0.0, 0.0, 1.5, 1.5]))
        # Until they are trained, these heads report a wearer's hand in an upright frame.
        self.other.bias = nn.Parameter(torch.tensor([-3.0]))
        self.viewpoint.classes.bias = nn.Parameter(torch.tensor([3.0, 0.0, 0.0, 0.0, 0.0]))
        nn.init.zeros_(self.other.weight)
        nn.init.zeros_(self.viewpoint.classes.weight)

    def forward(self, images: Tensor) -> dict[str, Tensor]:
        fine, coarse = self.encoder(images)
        fine = self.refine(fine)
        return {
            "logits": self.logits(fine).float(),
            "geometry": self.geometry(fine).float(),
            "other": self.other(fine).float(),
            "viewpoint": self.viewpoint(coarse),
            "distilled": self.to_teacher(coarse).float(),
        }
