"""Losses for the hand networks: against labels, and against a teacher."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from hoi_perception.pipeline.crop import crop_to_offsets
from hoi_perception.training.device import create_autocast
from hoi_perception.training.networks.accurate import TransformerHandNetwork
from hoi_perception.training.networks.pose import get_cell_positions
from hoi_perception.training.networks.transformer import VisionTransformer
from hoi_perception.training.tasks.base import Tensors, compute_binary_loss, compute_weighted_mean
from hoi_perception.training.tasks.distillation import FeatureDistiller
from hoi_perception.training.tasks.hand_samples import HandSampler

HEATMAP_SIGMA = 0.06  # crop coordinates
JOINT_TOLERANCE = 0.12  # hand sizes; a joint's confidence is the probability of lying this close
STAGE_WEIGHTS = {"masks_0": 1.0, "masks_1": 0.4, "masks_2": 0.2}
OBJECT_MASK_WEIGHT = 2.5  # relative to the hand's mask, which is learned far sooner
FEATURE_WEIGHT = 4.0
TEACHER_WEIGHT = 0.8  # of a teacher's output, relative to a label
CONTACT_TEMPERATURE = 1.5  # softens a teacher that has memorized the labels


def _compute_mask_loss(logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """Return cross-entropy plus Dice loss. `logits` has the hand's mask, and the object's if it has two channels."""
    mask_count = logits.shape[1]
    targets = functional.avg_pool2d(targets[:, :mask_count], targets.shape[2] // logits.shape[2])
    predicted = logits.sigmoid()
    dice = 1 - (2 * (predicted * targets).sum((2, 3)) + 1) / ((predicted + targets).sum((2, 3)) + 1)
    cross_entropy = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none").mean((2, 3))
    losses = ((3 * cross_entropy + dice * (targets.amax((2, 3)) > 0.5)) * weights[:, :mask_count]).mean(0)
    return losses[0] + OBJECT_MASK_WEIGHT * losses[1:].sum()


def _blend_targets(
    label: Tensor, label_weight: Tensor, teacher: Tensor, teacher_weight: Tensor
) -> tuple[Tensor, Tensor]:
    """Return the weighted mean of two soft targets and its weight, at most 1."""
    total = label_weight + teacher_weight
    fraction = teacher_weight / total.clamp(min=1e-6)
    return torch.lerp(label, teacher, fraction.view(*fraction.shape, *[1] * (label.ndim - fraction.ndim))), total.clamp(
        max=1
    )


def _add_teacher_targets(batch: Tensors, teacher: Tensors) -> Tensors:
    """Blend the teacher's outputs into the targets, which also fills in whatever a label lacks."""
    weight = TEACHER_WEIGHT * batch["presence"]
    # The teacher saw the hand mirrored the wrong way too, where it is less reliable than a label.
    weight = weight * torch.where(batch["appears_right"], 1.0, 0.5)
    masks, mask_weights = _blend_targets(
        batch["masks"], batch["mask_weights"], teacher["masks_0"].sigmoid(), weight[:, None]
    )
    contact, contact_weight = _blend_targets(
        batch["contact"], batch["contact_weight"], (teacher["contact"] / CONTACT_TEMPERATURE).sigmoid(), weight
    )
    confidence = teacher["joint_logits"].sigmoid()
    is_labeled = batch["joint_weights"] > 0
    return batch | {
        "masks": masks,
        "mask_weights": mask_weights,
        "contact": contact,
        "contact_weight": contact_weight,
        "grasp_type": batch["grasp_type"] + teacher["grasp_type"].softmax(1) * (weight * contact)[:, None],
        "joints": torch.where(is_labeled[..., None], batch["joints"], teacher["joints"]),
        "joint_weights": torch.where(
            is_labeled, batch["joint_weights"], weight[:, None] * confidence * (confidence > 0.4)
        ),
    }


class HandTask:
    def __init__(
        self,
        sampler: HandSampler,
        device: torch.device,
        teacher: TransformerHandNetwork | None = None,
        feature_teacher: VisionTransformer | None = None,
    ) -> None:
        """`feature_teacher` is `teacher.transformer` if there is a `teacher`, so that one pass serves both."""
        self.device = device
        self._sampler = sampler
        self._teacher = teacher
        self._cells = get_cell_positions().to(device)
        self._distiller = FeatureDistiller(feature_teacher, self) if feature_teacher else None

    def sample_batch(self, batch_size: int) -> Tensors:
        return self._sampler.sample_batch(batch_size)

    def compute_losses(self, network: nn.Module, batch: Tensors) -> Tensors:
        with create_autocast(self.device):
            outputs = network(batch["input"])
            with torch.no_grad():
                teacher_outputs = self._teacher(batch["teacher_input"]) if self._teacher else None
        if teacher_outputs:
            batch = _add_teacher_targets(batch, teacher_outputs)
        losses = self._compute_pose_losses(outputs, batch) | self._compute_grasp_losses(outputs, batch)
        if self._distiller and teacher_outputs:
            losses["features"] = FEATURE_WEIGHT * self._distiller.compute_token_loss(
                outputs["distilled"], teacher_outputs["tokens"]
            )
        elif self._distiller:
            losses["features"] = FEATURE_WEIGHT * self._distiller.compute_image_loss(
                outputs["distilled"], batch["teacher_input"]
            )
        return losses

    def _compute_pose_losses(self, outputs: Tensors, batch: Tensors) -> Tensors:
        joint_weights = batch["joint_weights"]
        presence = batch["presence"]
        squared_distances = (batch["joints"][:, :, None] - self._cells).square().sum(3)
        gaussians = (squared_distances * (-0.5 / HEATMAP_SIGMA**2)).softmax(2)
        errors = ((crop_to_offsets(outputs["joints"]) - crop_to_offsets(batch["joints"])).square().sum(2) + 1e-8).sqrt()
        is_accurate = (errors < JOINT_TOLERANCE) & (joint_weights > 0)
        has_joints = (joint_weights.amax(1, keepdim=True) > 0).expand_as(errors)
        presence_logits, side_logits = outputs["class_logits"].unbind(1)
        return {
            "heatmaps": -0.6
            * compute_weighted_mean((gaussians * outputs["heatmaps"].log_softmax(2)).sum(2), joint_weights),
            "joints": 6 * compute_weighted_mean(errors, joint_weights),
            "confidence": 0.5 * compute_binary_loss(outputs["joint_logits"], is_accurate, has_joints),
            "box": 6 * compute_weighted_mean((outputs["corners"] - batch["corners"]).abs().mean((1, 2)), presence),
            "presence": compute_binary_loss(presence_logits, presence, torch.ones_like(presence)),
            "side": 0.5 * compute_binary_loss(side_logits, batch["appears_right"], presence),
        }

    def _compute_grasp_losses(self, outputs: Tensors, batch: Tensors) -> Tensors:
        mask_losses = [
            weight * _compute_mask_loss(outputs[name], batch["masks"], batch["mask_weights"])
            for name, weight in STAGE_WEIGHTS.items()
            if name in outputs
        ]
        losses = {
            "masks": torch.stack(mask_losses).sum(),
            "contact": 1.2 * compute_binary_loss(outputs["contact"], batch["contact"], batch["contact_weight"]),
            "grasp_type": -0.5 * compute_weighted_mean(outputs["grasp_type"].log_softmax(1), batch["grasp_type"]),
        }
        if "contact_by_shape" in outputs:
            losses["shape"] = 0.1 * compute_binary_loss(
                outputs["contact_by_shape"], batch["contact"], batch["contact_weight"]
            )
        return losses
