"""The grasp response map (GRM) cascade and the interaction head."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from hoi_perception.core.skeleton import JOINT_COUNT
from hoi_perception.pipeline.crop import crop_to_offsets, get_cell_centers
from hoi_perception.training.networks.backbone import Encoder
from hoi_perception.training.networks.layers import InvertedBottleneck, create_conv_block, upsample_nearest
from hoi_perception.training.networks.pose import GRID_SIZE
from hoi_perception.training.networks.vgg import VggClassifier
from hoi_perception.training.recipe import AblationConfig

SUBPIXELS = 4  # each feature cell predicts 2x2 mask pixels
STAGE_CHANNELS = 32
POSE_CUE_CHANNELS = 16
INTERACTION_CHANNELS = 256
JOINT_SIGMA = 0.1  # crop coordinates


class RefinementStage(nn.Module):
    """Hand and object masks from the features, the pose cue and the masks of the stage before."""

    def __init__(self, input_mask_count: int) -> None:
        super().__init__()
        self.merge = create_conv_block(
            Encoder.FINE_CHANNELS + POSE_CUE_CHANNELS + input_mask_count * SUBPIXELS, STAGE_CHANNELS
        )
        self.down = create_conv_block(STAGE_CHANNELS, Encoder.COARSE_CHANNELS, 3, 2, relu=False)
        # An object extends far from the hand, so the context is gathered at half the resolution.
        self.context = nn.Sequential(
            *(InvertedBottleneck(Encoder.COARSE_CHANNELS, Encoder.COARSE_CHANNELS, 3, 3, 2) for _ in range(2))
        )
        self.up = create_conv_block(Encoder.COARSE_CHANNELS, STAGE_CHANNELS, relu=False)
        self.smooth = create_conv_block(STAGE_CHANNELS, STAGE_CHANNELS, 3)
        self.masks = nn.Conv2d(STAGE_CHANNELS, 2 * SUBPIXELS, 1)

    def forward(self, fine: Tensor, coarse: Tensor, pose: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        merged = self.merge(torch.cat([fine, pose, masks], 1))
        coarse = self.context(coarse + self.down(merged))
        return self.masks(self.smooth(merged + upsample_nearest(self.up(coarse)))), coarse


class GraspHead(nn.Module):
    centers: Tensor

    def __init__(self, ablation: AblationConfig) -> None:
        super().__init__()
        self.ablation = ablation
        first_mask_count = 1 if ablation.grm_stages > 1 else 2  # the last stage always predicts the object too
        self.pose_cue = create_conv_block(JOINT_COUNT, POSE_CUE_CHANNELS)
        self.hand_stage = nn.Sequential(
            create_conv_block(Encoder.FINE_CHANNELS, STAGE_CHANNELS),
            nn.Conv2d(STAGE_CHANNELS, first_mask_count * SUBPIXELS, 3, padding=1),
        )
        self.stages = nn.ModuleList(RefinementStage(min(stage, 2)) for stage in range(1, ablation.grm_stages))
        self.mask_cue = create_conv_block(2 * SUBPIXELS + POSE_CUE_CHANNELS, Encoder.COARSE_CHANNELS, 3, 2, relu=False)
        self.interaction_conv = create_conv_block(Encoder.COARSE_CHANNELS, INTERACTION_CHANNELS)
        self.interaction = nn.Sequential(nn.Dropout(0.3), nn.Linear(INTERACTION_CHANNELS, 1))
        self.hand_shape = nn.Sequential(nn.Linear(3 * JOINT_COUNT, 64), nn.ReLU(), nn.Linear(64, 1))
        self.vgg = VggClassifier() if ablation.vgg_classifier else None
        self.register_buffer("centers", torch.from_numpy(get_cell_centers(GRID_SIZE)), persistent=False)

    def render_pose_heatmaps(self, joints: Tensor) -> Tensor:
        """Render from (N, 21, 3) joints with confidences, so that another process needs only a pose message."""
        gaussians = torch.exp((joints[..., :2, None] - self.centers).square() * (-0.5 / JOINT_SIGMA**2))
        return (gaussians[:, :, 1] * joints[..., 2:])[..., None] * gaussians[:, :, 0, None]

    def forward(self, crops: Tensor, fine: Tensor, coarse: Tensor, joints: Tensor) -> dict[str, Tensor]:
        joints = joints if self.ablation.pose_cue else 0 * joints
        pose = self.pose_cue(self.render_pose_heatmaps(joints).contiguous(memory_format=torch.channels_last))
        masks = [self.hand_stage(fine)]
        for stage in self.stages:
            refined, coarse = stage(fine, coarse, pose, masks[-1].sigmoid())
            masks.append(refined)
        cues = coarse + self.mask_cue(torch.cat([masks[-1].sigmoid(), pose], 1))
        middle = slice(GRID_SIZE // 4 - 3, GRID_SIZE // 4 + 3)
        interaction_features = self.interaction_conv(cues)[:, :, middle, middle].mean((2, 3))
        appearance = self.interaction(interaction_features)
        # A separate term from the joints alone generalizes, since an open hand has the same shape in every scene.
        points = crop_to_offsets(joints[..., :2])
        shape = self.hand_shape(torch.cat([4 * (points - points.mean(1, keepdim=True)), joints[..., 2:]], 2).flatten(1))
        # Numbered back from the last stage, whose masks are the output.
        return {
            **{
                f"masks_{index}": functional.pixel_shuffle(logits.float(), 2)
                for index, logits in enumerate(reversed(masks))
            },
            "interaction_features": interaction_features,
            "contact": self.vgg(crops) if self.vgg else (appearance.float() + shape.float())[:, 0],
            "contact_by_shape": shape.float()[:, 0],
        }
