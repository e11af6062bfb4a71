"""The paper's experiments. Each is a configuration of the trainer or of the pipeline."""

from dataclasses import dataclass, field

from hoi_perception.settings import Settings
from hoi_perception.training.recipe import AblationConfig, NetworkName

DEFAULT_STEPS = 700


@dataclass(frozen=True)
class Experiment:
    network: NetworkName | None = None  # trained from the ImageNet backbone; the others are the shipped ones
    ablation: AblationConfig = field(default_factory=AblationConfig)
    settings: Settings = field(default_factory=Settings)
    by_scene: bool = False


EXPERIMENTS = {
    "full": Experiment("hand"),
    "no-pose-cue": Experiment("hand", AblationConfig(pose_cue=False)),
    "one-stage": Experiment("hand", AblationConfig(grm_stages=1)),
    "two-stages": Experiment("hand", AblationConfig(grm_stages=2)),
    "vgg": Experiment("hand", AblationConfig(vgg_classifier=True)),
    "localiser-288": Experiment("localiser"),
    "localiser-48": Experiment("localiser", AblationConfig(localiser_size=48), Settings(localiser_size=48)),
    "shipped": Experiment(),
    "no-latent-model": Experiment(settings=Settings(latent_model=False)),
    "no-filter": Experiment(settings=Settings(window_s=0)),
    "scenes": Experiment(by_scene=True),
}
