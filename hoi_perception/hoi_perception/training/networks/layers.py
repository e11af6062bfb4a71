"""Building blocks. All of them quantize to int8 without conversions to float in between."""

from collections import OrderedDict
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

DROP_PATH_PROBABILITY = 0.1
MAX_QUANTIZED_WEIGHT = 64


class FakeQuantizedConv2d(nn.Conv2d):
    """Trains with its weights rounded as the export rounds them, so that quantization costs no accuracy."""

    @torch.no_grad()
    def quantize_weights(self) -> tuple[Tensor, Tensor]:
        """Return the weights as integers, and the scale of each output channel."""
        scale = self.weight.abs().amax((1, 2, 3), keepdim=True).clamp(min=1e-12) / MAX_QUANTIZED_WEIGHT
        return (self.weight / scale).round(), scale

    def forward(self, inputs: Tensor) -> Tensor:
        if torch.compiler.is_exporting():
            return super().forward(inputs)
        weight = self.weight + (torch.mul(*self.quantize_weights()) - self.weight.detach())
        convolve = partial(functional.conv2d, stride=self.stride, padding=self.padding, groups=self.groups)
        if inputs.is_cuda or self.groups == 1 or (self.kernel_size, self.stride) == ((3, 3), (1, 1)):
            return convolve(inputs, weight)
        # For the other depthwise shapes, the CPU's bfloat16 gradient is up to 14 times slower than float32.
        with torch.autocast("cpu", enabled=False):
            return convolve(inputs.float(), weight).to(inputs.dtype)


def create_conv_block(
    in_channels: int, out_channels: int, kernel_size: int = 1, stride: int = 1, *, groups: int = 1, relu: bool = True
) -> nn.Sequential:
    padding = kernel_size // 2
    layers: OrderedDict[str, nn.Module] = OrderedDict(
        conv=FakeQuantizedConv2d(in_channels, out_channels, kernel_size, stride, padding, groups=groups, bias=False),
        bn=nn.BatchNorm2d(out_channels),
    )
    if relu:
        layers["relu"] = nn.ReLU(inplace=True)
    return nn.Sequential(layers)


def upsample_nearest(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0, mode="nearest")


def resize_bilinear(features: Tensor, size: tuple[int, ...]) -> Tensor:
    return functional.interpolate(features, size, mode="bilinear")


class InvertedBottleneck(nn.Module):
    """`start_kernel` and `middle_kernel` are depthwise kernel sizes before and after the expansion; 0 omits one."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        start_kernel: int,
        middle_kernel: int,
        expansion: int,
        stride: int = 1,
    ) -> None:
        super().__init__()
        expanded = in_channels * expansion
        self.dw_start = (
            create_conv_block(in_channels, in_channels, start_kernel, groups=in_channels, relu=False)
            if start_kernel
            else nn.Identity()
        )
        self.pw_exp = create_conv_block(in_channels, expanded)
        self.dw_mid = (
            create_conv_block(expanded, expanded, middle_kernel, stride, groups=expanded)
            if middle_kernel
            else nn.Identity()
        )
        self.pw_proj = create_conv_block(expanded, out_channels, relu=False)
        self._is_residual = stride == 1 and in_channels == out_channels

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = self.pw_proj(self.dw_mid(self.pw_exp(self.dw_start(inputs))))
        if not self._is_residual:
            return outputs
        if self.training:
            outputs = outputs * functional.dropout(torch.ones_like(outputs[:, :1, :1, :1]), DROP_PATH_PROBABILITY)
        return inputs + outputs
