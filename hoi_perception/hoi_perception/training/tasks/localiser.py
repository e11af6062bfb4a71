"""Losses for the localiser."""

import torch
from torch import nn
from torch.nn import functional

from hoi_perception.training.device import create_autocast
from hoi_perception.training.networks.transformer import VisionTransformer
from hoi_perception.training.tasks.base import LABEL_SMOOTHING, Tensors, compute_binary_loss, compute_weighted_mean
from hoi_perception.training.tasks.distillation import FeatureDistiller
from hoi_perception.training.tasks.localiser_samples import LocaliserSampler


class LocaliserTask:
    def __init__(
        self, sampler: LocaliserSampler, device: torch.device, feature_teacher: VisionTransformer | None = None
    ) -> None:
        self.device = device
        self._sampler = sampler
        self._distiller = FeatureDistiller(feature_teacher, self) if feature_teacher else None

    def sample_batch(self, batch_size: int) -> Tensors:
        return self._sampler.sample_batch(batch_size)

    def compute_losses(self, network: nn.Module, batch: Tensors) -> Tensors:
        with create_autocast(self.device):
            outputs = network(batch["input"])
        center_logits, right_logits = outputs["logits"].unbind(1)
        heatmap = batch["heatmap"]
        box_weight = batch["box_weight"]
        cross_entropy = functional.binary_cross_entropy_with_logits(center_logits, heatmap, reduction="none")
        focal = cross_entropy * (center_logits.sigmoid() - heatmap).square()
        errors = (outputs["geometry"] - batch["geometry"]).abs()
        box_errors = 2 * errors[:, :2].sum(1) / batch["geometry"][:, 2:].amax(1).exp() + errors[:, 2:].sum(1)
        viewpoint_errors = functional.cross_entropy(
            outputs["viewpoint"], batch["viewpoint"], reduction="none", label_smoothing=LABEL_SMOOTHING
        )
        losses = {
            "heatmap": (focal * batch["heatmap_weight"]).sum() / box_weight.sum().clamp(min=1),
            "side": 0.6 * compute_binary_loss(right_logits, batch["right"], box_weight),
            "other": 0.6 * compute_binary_loss(outputs["other"][:, 0], batch["other"], batch["other_weight"]),
            "box": compute_weighted_mean(box_errors, box_weight),
            "viewpoint": 0.3 * compute_weighted_mean(viewpoint_errors, batch["viewpoint_weight"]),
        }
        if self._distiller:
            losses["features"] = 2 * self._distiller.compute_image_loss(outputs["distilled"], batch["teacher_input"])
        return losses
