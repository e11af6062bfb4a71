"""The DINOv2 vision transformer (Oquab et al., 2023) on a fixed grid of patches."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from hoi_perception.training.networks import pretrained
from hoi_perception.training.networks.layers import resize_bilinear

MODEL_IDS = {384: "facebook/dinov2-small", 768: "facebook/dinov2-base"}  # by width
PATCH_PX = 14
BLOCK_COUNT = 12
MIDDLE_BLOCK_INDEX = 6
HEAD_WIDTH = 64
PUBLISHED_GRID = (37, 37)
MAX_DROP_PATH_PROBABILITY = 0.12
NORM_EPSILON = 1e-6
_PUBLISHED_LAYER_NAMES = {
    "norm1": "norm1",
    "norm2": "norm2",
    "projection": "attention.output.dense",
    "fc1": "mlp.fc1",
    "fc2": "mlp.fc2",
}


class TransformerBlock(nn.Module):
    def __init__(self, width: int, drop_path_probability: float) -> None:
        super().__init__()
        self.norm1 = nn.LayerNorm(width, NORM_EPSILON)
        self.qkv = nn.Linear(width, 3 * width)
        self.projection = nn.Linear(width, width)
        self.scale1 = nn.Parameter(torch.ones(width))
        self.norm2 = nn.LayerNorm(width, NORM_EPSILON)
        self.fc1 = nn.Linear(width, 4 * width)
        self.fc2 = nn.Linear(4 * width, width)
        self.scale2 = nn.Parameter(torch.ones(width))
        self._drop_path_probability = drop_path_probability

    def _add_residual(self, tokens: Tensor, update: Tensor, scale: Tensor) -> Tensor:
        if self.training:
            scale = scale * functional.dropout(torch.ones_like(tokens[:, :1, :1]), self._drop_path_probability)
        return torch.addcmul(tokens, update, scale.to(tokens.dtype))

    def forward(self, tokens: Tensor) -> Tensor:
        query, key, value = self.qkv(self.norm1(tokens)).unflatten(2, (3, -1, HEAD_WIDTH)).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        tokens = self._add_residual(tokens, self.projection(attended), self.scale1)
        return self._add_residual(tokens, self.fc2(functional.gelu(self.fc1(self.norm2(tokens)))), self.scale2)


class VisionTransformer(pretrained.PretrainedModule):
    def __init__(self, width: int, grid: tuple[int, int]) -> None:
        """`grid` is the number of patch rows and columns. Images are resized to fit it."""
        super().__init__()
        self.width = width
        self.grid = grid
        self.patches = nn.Conv2d(3, width, PATCH_PX, PATCH_PX)
        self.class_token = nn.Parameter(torch.zeros(1, 1, width))
        self.positions = nn.Parameter(torch.zeros(1, grid[0] * grid[1], width))
        self.blocks = nn.ModuleList(
            TransformerBlock(width, MAX_DROP_PATH_PROBABILITY * index / (BLOCK_COUNT - 1))
            for index in range(BLOCK_COUNT)
        )
        self.norm = nn.LayerNorm(width, NORM_EPSILON)

    def _to_feature_map(self, tokens: Tensor) -> Tensor:
        return torch.unflatten(tokens[:, 1:], 1, self.grid).permute(0, 3, 1, 2)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Take normalized (N, 3, H, W) BGR images.

        Return (N, width, rows, columns) features of the middle and the last block, and the (N, width) class token.
        """
        patches = self.patches(resize_bilinear(images, (self.grid[0] * PATCH_PX, self.grid[1] * PATCH_PX)))
        tokens = patches.flatten(2).transpose(1, 2).float() + self.positions
        tokens = torch.cat([self.class_token.expand(tokens.shape[0], -1, -1), tokens], 1)
        for index, block in enumerate(self.blocks):
            tokens = block(tokens)
            if index == MIDDLE_BLOCK_INDEX:
                middle = functional.layer_norm(tokens, (self.width,))
        tokens = self.norm(tokens)
        return self._to_feature_map(middle), self._to_feature_map(tokens), tokens[:, 0]

    def load_pretrained(self) -> None:
        published = pretrained.download_weights(MODEL_IDS[self.width])
        positions = published["embeddings.position_embeddings"].float()
        position_map = torch.unflatten(positions[:, 1:].transpose(1, 2), 2, PUBLISHED_GRID)
        state = {
            "class_token": published["embeddings.cls_token"] + positions[:, :1],
            "positions": functional.interpolate(position_map, self.grid, mode="bicubic").flatten(2).transpose(1, 2),
            "patches.weight": published["embeddings.patch_embeddings.projection.weight"].flip(1),  # RGB to BGR
            "patches.bias": published["embeddings.patch_embeddings.projection.bias"],
            "norm.weight": published["layernorm.weight"],
            "norm.bias": published["layernorm.bias"],
        }
        for index in range(BLOCK_COUNT):
            source = f"encoder.layer.{index}"
            target = f"blocks.{index}"
            state[f"{target}.scale1"] = published[f"{source}.layer_scale1.lambda1"]
            state[f"{target}.scale2"] = published[f"{source}.layer_scale2.lambda1"]
            for kind in ("weight", "bias"):
                state[f"{target}.qkv.{kind}"] = torch.cat(
                    [published[f"{source}.attention.attention.{part}.{kind}"] for part in ("query", "key", "value")]
                )
                for name, published_name in _PUBLISHED_LAYER_NAMES.items():
                    state[f"{target}.{name}.{kind}"] = published[f"{source}.{published_name}.{kind}"]
        self.load_state_dict(state)
