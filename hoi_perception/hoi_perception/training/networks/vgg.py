"""The paper's baseline for interaction: a classifier on VGG-16's ImageNet features of the crop."""

from torch import Tensor, nn
from torch.nn import functional

from hoi_perception.training.networks import pretrained

MODEL_ID = "timm/vgg16.tv_in1k"
STAGES = ((64, 64), (128, 128), (256, 256, 256), (512, 512, 512), (512, 512, 512))
GRID_SIZE = 5  # across the features of a halved crop


class VggClassifier(pretrained.PretrainedModule):
    """The convolutions are frozen and see the crop at half size, so that a CPU can train it."""

    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        in_channels = 3
        for stage in STAGES:
            for out_channels in stage:
                layers += [nn.Conv2d(in_channels, out_channels, 3, padding=1), nn.ReLU(inplace=True)]
                in_channels = out_channels
            layers.append(nn.MaxPool2d(2))
        self.features = nn.Sequential(*layers[:-1]).requires_grad_(requires_grad=False)
        self.head = nn.Sequential(
            nn.Conv2d(in_channels, 64, 1),
            nn.BatchNorm2d(64),
            nn.ReLU(),
            nn.Flatten(),
            nn.Dropout(0.3),
            nn.Linear(64 * GRID_SIZE**2, 128),
            nn.ReLU(),
            nn.Linear(128, 1),
        )

    def forward(self, crops: Tensor) -> Tensor:
        pixels = functional.avg_pool2d(pretrained.normalize_images(crops), 2)
        logits: Tensor = self.head(self.features(pixels))
        return logits.float()[:, 0]

    def load_pretrained(self) -> None:
        published = pretrained.download_weights(MODEL_ID)
        published["features.0.weight"] = published["features.0.weight"].flip(1)  # RGB to BGR
        self.features.load_state_dict({name: published[f"features.{name}"] for name in self.features.state_dict()})
