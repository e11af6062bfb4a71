"""MobileNetV4-small (Qin et al., 2024), named so that its ImageNet weights load without torchvision."""

from typing import Self

from torch import Tensor, nn

from hoi_perception.training.networks import pretrained
from hoi_perception.training.networks.layers import InvertedBottleneck, create_conv_block, upsample_nearest

MODEL_ID = "timm/mobilenetv4_conv_small.e2400_r224_in1k"
CHANNELS = (64, 96, 128)  # at strides 8, 16 and 32
DISTILLED_CHANNELS = 96  # of the teacher's projected features, which the encoder learns to predict

# Start depthwise kernel, middle depthwise kernel (0: none), expansion. The first block of a stage halves the size.
STRIDE_16_BLOCKS = ((5, 5, 3), (0, 3, 2), (0, 3, 2), (0, 3, 2), (0, 3, 2), (3, 0, 4))
STRIDE_32_BLOCKS = ((3, 3, 6), (5, 5, 4), (0, 5, 4), (0, 5, 3), (0, 3, 4), (0, 3, 4))


def _create_stage(in_channels: int, out_channels: int, blocks: tuple[tuple[int, int, int], ...]) -> nn.Sequential:
    first, *rest = blocks
    return nn.Sequential(
        InvertedBottleneck(in_channels, out_channels, *first, stride=2),
        *(InvertedBottleneck(out_channels, out_channels, *block) for block in rest),
    )


class Backbone(pretrained.PretrainedModule):
    """Takes (N, H, W, 3) uint8 BGR images; returns features at strides 8, 16 and 32."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = create_conv_block(3, 32, 3, 2)
        self.blocks = nn.ModuleList(
            [
                nn.Sequential(create_conv_block(32, 32, 3, 2), create_conv_block(32, 32)),
                nn.Sequential(create_conv_block(32, 96, 3, 2), create_conv_block(96, 64)),
                _create_stage(64, 96, STRIDE_16_BLOCKS),
                _create_stage(96, 128, STRIDE_32_BLOCKS),
            ]
        )
        # Edge and color filters gain nothing from a few thousand frames, and cost a third of each step.
        self.stem.requires_grad_(requires_grad=False)
        self.blocks[0].requires_grad_(requires_grad=False)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.stem.eval()
        self.blocks[0].eval()
        return self

    def forward(self, images: Tensor) -> list[Tensor]:
        features = [self.stem(pretrained.normalize_images(images))]
        for stage in self.blocks:
            features.append(stage(features[-1]))
        return features[2:]

    def load_pretrained(self) -> None:
        renamed = {
            name.replace("conv_stem", "stem.conv").replace("bn1", "bn" if "blocks" in name else "stem.bn"): value
            for name, value in pretrained.download_weights(MODEL_ID).items()
        }
        renamed["stem.conv.weight"] = renamed["stem.conv.weight"].flip(1)  # RGB to BGR
        self.load_state_dict({name: renamed[name] for name in self.state_dict()})


class Encoder(nn.Module):
    """The backbone and a top-down decoder. Returns fine (stride 8) and coarse (stride 16) features."""

    FINE_CHANNELS = 64
    COARSE_CHANNELS = 96

    def __init__(self) -> None:
        super().__init__()
        self.backbone = Backbone()
        self.beside_8 = create_conv_block(CHANNELS[0], self.FINE_CHANNELS, relu=False)
        self.beside_16 = create_conv_block(CHANNELS[1], self.COARSE_CHANNELS, relu=False)
        self.from_32 = create_conv_block(CHANNELS[2], self.COARSE_CHANNELS, relu=False)
        self.at_16 = InvertedBottleneck(self.COARSE_CHANNELS, self.COARSE_CHANNELS, 0, 3, 3)
        self.from_16 = create_conv_block(self.COARSE_CHANNELS, self.FINE_CHANNELS, relu=False)
        self.at_8 = create_conv_block(self.FINE_CHANNELS, self.FINE_CHANNELS, 3)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        at_8, at_16, at_32 = self.backbone(images)
        coarse = self.at_16(self.beside_16(at_16) + upsample_nearest(self.from_32(at_32)))
        return self.at_8(self.beside_8(at_8) + upsample_nearest(self.from_16(coarse))), coarse
