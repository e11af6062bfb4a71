"""The hand network on a fine-tuned DINOv2: the `accurate` model, and at twice the width its teacher."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from hoi_perception.hands import GRASP_TYPES
from hoi_perception.pipeline.crop import CROP_SIZE_PX
from hoi_perception.training.networks.backbone import Encoder
from hoi_perception.training.networks.layers import create_conv_block, resize_bilinear
from hoi_perception.training.networks.pose import PoseHead
from hoi_perception.training.networks.pretrained import normalize_images
from hoi_perception.training.networks.transformer import VisionTransformer

DETAIL_CHANNELS = 48
DETAIL_SIZE = (CROP_SIZE_PX // 4, CROP_SIZE_PX // 4)
COARSE_SIZE = (CROP_SIZE_PX // 16, CROP_SIZE_PX // 16)
HIDDEN_CHANNELS = 256
MASK_COUNT = 2  # hand, object


class TransformerHandNetwork(nn.Module):
    """Has the outputs of HandNetwork, with masks of 80 x 80. Its pose head serves only distillation."""

    def __init__(self, width: int, grid_size: int) -> None:
        super().__init__()
        self.transformer = VisionTransformer(width, (grid_size, grid_size))
        # Linear layers, not 1x1 convolutions, so that the export quantizes them with the transformer's.
        self.merge = nn.Sequential(nn.Linear(2 * width, HIDDEN_CHANNELS), nn.GELU())
        self.to_subpatches = nn.Linear(HIDDEN_CHANNELS, 4 * DETAIL_CHANNELS)
        # Patches are 14 px wide, so edges come from the pixels themselves.
        self.stem = nn.Sequential(create_conv_block(3, 16, 3, 2), create_conv_block(16, DETAIL_CHANNELS, 3, 2))
        self.detail = nn.Sequential(
            create_conv_block(DETAIL_CHANNELS, DETAIL_CHANNELS, 3),
            create_conv_block(DETAIL_CHANNELS, DETAIL_CHANNELS, 3),
        )
        self.masks = nn.Conv2d(DETAIL_CHANNELS, 4 * MASK_COUNT, 1)
        self.classes = nn.Sequential(nn.Dropout(0.1), nn.Linear(width + HIDDEN_CHANNELS, 1 + len(GRASP_TYPES)))
        self.to_fine = create_conv_block(DETAIL_CHANNELS, Encoder.FINE_CHANNELS, 3, 2)
        self.to_coarse = create_conv_block(HIDDEN_CHANNELS, Encoder.COARSE_CHANNELS)
        self.pose = PoseHead()

    def forward(self, crops: Tensor) -> dict[str, Tensor]:
        images = normalize_images(crops)
        middle, last, class_token = self.transformer(images)
        merged = self.merge(torch.cat([middle, last], 1).permute(0, 2, 3, 1))
        subpatches = functional.pixel_shuffle(self.to_subpatches(merged).permute(0, 3, 1, 2), 2)
        features = resize_bilinear(subpatches, DETAIL_SIZE) + self.stem(images)
        features = features + self.detail(features)
        margin = self.transformer.grid[0] // 4
        hand_features = merged[:, margin:-margin, margin:-margin].mean((1, 2))
        class_logits = self.classes(torch.cat([class_token, hand_features], 1)).float()
        coarse = resize_bilinear(self.to_coarse(merged.permute(0, 3, 1, 2)), COARSE_SIZE)
        pose_outputs: dict[str, Tensor] = self.pose(self.to_fine(features), coarse)
        return pose_outputs | {
            "masks_0": functional.pixel_shuffle(self.masks(features).float(), 2),
            "contact": class_logits[:, 0],
            "grasp_type": class_logits[:, 1:],
            "tokens": last,
        }

    def get_contact_layers(self) -> list[nn.Module]:
        """Return the linear layers whose first outputs add up to the contact logit."""
        return [self.classes[-1]]


def create_accurate_network() -> TransformerHandNetwork:
    return TransformerHandNetwork(width=384, grid_size=14)


def create_teacher_network() -> TransformerHandNetwork:
    return TransformerHandNetwork(width=768, grid_size=16)
