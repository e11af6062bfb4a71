"""Feature distillation: predicting a transformer's patch features teaches a small encoder what objects are."""

import torch
from torch import Tensor

from hoi_perception.training.device import create_autocast
from hoi_perception.training.networks.backbone import DISTILLED_CHANNELS
from hoi_perception.training.networks.layers import resize_bilinear
from hoi_perception.training.networks.pretrained import normalize_images
from hoi_perception.training.networks.transformer import VisionTransformer
from hoi_perception.training.tasks.base import Task

PROJECTION_SAMPLE_COUNTS = {"cpu": 32, "cuda": 256}
# On a CPU, the transformer takes far longer than the trained network, so it sees only part of each batch.
SAMPLE_STRIDES = {"cpu": 8, "cuda": 1}


class FeatureDistiller:
    def __init__(self, transformer: VisionTransformer, task: Task) -> None:
        """Fit the projection of the transformer's features to their principal axes on a batch of `task`."""
        self._transformer = transformer.to(task.device).eval()
        torch.manual_seed(0)  # a resumed run and every process must get the same projection
        tokens = self._compute_tokens(task.sample_batch(PROJECTION_SAMPLE_COUNTS[task.device.type])["teacher_input"])
        samples = tokens.float().permute(0, 2, 3, 1).flatten(0, 2).cpu()
        variances, axes = torch.linalg.eigh(samples.T.cov())
        variances = variances[-DISTILLED_CHANNELS:].clamp(min=1e-6)
        # Partial whitening: the first axes would otherwise dominate the loss.
        axes = axes[:, -DISTILLED_CHANNELS:] / variances**0.25 / variances.sqrt().mean().sqrt()
        self._axes = axes.to(task.device)
        self._mean = samples.mean(0).to(task.device)

    @torch.no_grad()
    def _compute_tokens(self, images: Tensor) -> Tensor:
        with create_autocast(images.device):
            tokens: Tensor = self._transformer(normalize_images(images))[1]
        return tokens

    def compute_image_loss(self, predicted: Tensor, images: Tensor) -> Tensor:
        """Compare `predicted` with the transformer's features of (N, H, W, 3) `images`."""
        stride = SAMPLE_STRIDES[images.device.type]
        return self.compute_token_loss(predicted[::stride], self._compute_tokens(images[::stride]))

    def compute_token_loss(self, predicted: Tensor, tokens: Tensor) -> Tensor:
        """Compare (N, DISTILLED_CHANNELS, rows, columns) `predicted` with the transformer's `tokens`."""
        projected = ((tokens.float().permute(0, 2, 3, 1) - self._mean) @ self._axes).permute(0, 3, 1, 2)
        errors = (predicted - resize_bilinear(projected, tuple(predicted.shape[2:]))).square().mean(1)
        return errors.mean()
