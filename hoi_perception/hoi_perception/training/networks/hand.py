"""The `fast` model's pose and grasp heads on one encoder."""

import torch
from torch import Tensor, nn

from hoi_perception.hands import GRASP_TYPES
from hoi_perception.training.networks.backbone import DISTILLED_CHANNELS, Encoder
from hoi_perception.training.networks.grasp import INTERACTION_CHANNELS, GraspHead
from hoi_perception.training.networks.pose import PoseHead
from hoi_perception.training.recipe import AblationConfig


def append_confidences(pose_outputs: dict[str, Tensor]) -> Tensor:
    """Return (N, 21, 3): x and y in crop coordinates, and confidence."""
    return torch.cat([pose_outputs["joints"], pose_outputs["joint_logits"].sigmoid()[..., None]], 2)


class HandNetwork(nn.Module):
    def __init__(self, ablation: AblationConfig) -> None:
        super().__init__()
        self.encoder = Encoder()
        self.pose = PoseHead()
        self.grasp = GraspHead(ablation)
        self.to_teacher = nn.Conv2d(Encoder.COARSE_CHANNELS, DISTILLED_CHANNELS, 1)
        # New heads go last: Optimizer.load_state_dict relies on it.
        self.grasp_type = nn.Linear(INTERACTION_CHANNELS, len(GRASP_TYPES))

    def predict_grasp(self, crops: Tensor, fine: Tensor, coarse: Tensor, joints: Tensor) -> dict[str, Tensor]:
        outputs: dict[str, Tensor] = self.grasp(crops, fine, coarse, joints)
        return outputs | {"grasp_type": self.grasp_type(outputs["interaction_features"]).float()}

    def forward(self, crops: Tensor) -> dict[str, Tensor]:
        fine, coarse = self.encoder(crops)
        pose_outputs: dict[str, Tensor] = self.pose(fine, coarse)
        grasp_outputs = self.predict_grasp(crops, fine, coarse, append_confidences(pose_outputs).detach())
        return pose_outputs | grasp_outputs | {"distilled": self.to_teacher(coarse).float()}

    def get_contact_layers(self) -> list[nn.Module]:
        """Return the linear layers whose first outputs add up to the contact logit."""
        if self.grasp.vgg:
            return [self.grasp.vgg.head[-1]]
        return [self.grasp.interaction[-1], self.grasp.hand_shape[-1]]
