"""Published weights that training starts from."""

from abc import ABC, abstractmethod

from torch import Tensor, nn

PIXEL_MEAN = 114.0
PIXEL_STD = 58.0


def download_weights(model_id: str) -> dict[str, Tensor]:
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    return load_file(hf_hub_download(model_id, "model.safetensors"))


def normalize_images(images: Tensor) -> Tensor:
    """Convert (N, H, W, 3) BGR values from 0 to 255 to a normalized (N, 3, H, W) float tensor."""
    return ((images.float() - PIXEL_MEAN) * (1 / PIXEL_STD)).permute(0, 3, 1, 2)


class PretrainedModule(nn.Module, ABC):
    @abstractmethod
    def load_pretrained(self) -> None: ...


def load_pretrained_modules(network: nn.Module) -> None:
    for module in network.modules():
        if isinstance(module, PretrainedModule):
            module.load_pretrained()
