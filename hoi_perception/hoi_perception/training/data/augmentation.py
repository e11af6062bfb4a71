"""Photometric augmentation of (N, 3, H, W) float BGR batches with values from 0 to 255."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from hoi_perception.training.data.sampling import BatchRandom

MONOCHROME_PROBABILITY = 0.15
BLUR_RADIUS_PX = 3
MOTION_BLUR_PROBABILITY = 0.15
DEFOCUS_PROBABILITY = 0.2
NOISE_PROBABILITY = 0.3
LOW_LIGHT_PROBABILITY = 0.12
DARK_SKIN_PROBABILITY = 0.15
DARK_REGION_PROBABILITY = 0.35


def expand_to_images(values: Tensor) -> Tensor:
    """Reshape (N,) values to broadcast over (N, C, H, W)."""
    return values[:, None, None, None]


def jitter_colors(images: Tensor, random: BatchRandom, strength: float = 1.0) -> Tensor:
    """Vary the illumination, white balance and camera response."""
    identity = torch.eye(3, device=images.device)
    luma = 0.114 * identity[0] + 0.587 * identity[1] + 0.299 * identity[2]
    saturation = random.normal(-0.05, 0.3 * strength).exp() * ~random.bernoulli(MONOCHROME_PROBABILITY)
    crosstalk = random.normal(0, 0.07 * strength, (3, 3))
    mixing = luma + saturation[:, None, None] * (identity - luma) + crosstalk - crosstalk.mean(2, keepdim=True)
    mixed = torch.bmm(mixing / 255, images.flatten(2)).view(images.shape).clamp(0, 1)
    gain = (random.normal(-0.05, 0.25 * strength, (1,)) + random.normal(0, 0.1 * strength, (3,))).exp()[..., None, None]
    haze = expand_to_images(random.uniform(-0.06, 0.16))
    gamma = expand_to_images(random.normal(0, 0.25).exp())
    return torch.addcmul(255 * haze, 255 * (1 - haze) * gain, mixed**gamma).clamp(0, 255)


def darken_skin(images: Tensor, random: BatchRandom) -> Tensor:
    """Darken skin-colored pixels. Most of the footage shows light skin, and masks do not cover the arms."""
    blue, green, red = images.chunk(3, 1)
    redness = torch.minimum(red - blue, 2 * (red - green)) / (red + 20)
    strength = expand_to_images(random.uniform(0.3, 0.75) * random.bernoulli(DARK_SKIN_PROBABILITY))
    return images * (1 - strength * (redness * 6 - 0.1).clamp(0, 1))


def apply_low_light(images: Tensor, random: BatchRandom) -> Tensor:
    gain = torch.where(random.bernoulli(LOW_LIGHT_PROBABILITY), random.uniform(-1.6, -0.4).exp(), 1.0)
    return (images * expand_to_images(gain)).round()


def recolor_regions(images: Tensor, regions: Tensor, random: BatchRandom) -> Tensor:
    """Change colors strongly inside (N, 1, H, W) `regions`, to imitate gloves, other skin tones and other objects."""
    swapped = torch.where(expand_to_images(random.bernoulli(0.35)), images.flip(1), images)
    recolored = jitter_colors(swapped, random, strength=1.9)
    dark = images.mean(1, keepdim=True) * expand_to_images(random.uniform(0.12, 0.45))
    recolored = torch.where(expand_to_images(random.bernoulli(DARK_REGION_PROBABILITY)), dark, recolored)
    return torch.lerp(images, recolored, regions)


def degrade_images(images: Tensor, random: BatchRandom, blur_scale: float) -> Tensor:
    """Add motion blur, defocus and sensor noise."""
    offsets = torch.arange(-BLUR_RADIUS_PX, BLUR_RADIUS_PX + 1, device=images.device)
    angle_rad = random.uniform(0, math.pi, (1, 1))
    along = offsets * angle_rad.cos() + offsets[:, None] * angle_rad.sin()
    across = offsets[:, None] * angle_rad.cos() - offsets * angle_rad.sin()
    choice = random.uniform(shape=(1, 1))
    sigma_across = torch.where(choice > 1 - DEFOCUS_PROBABILITY, blur_scale * random.uniform(0.4, 1.2, (1, 1)), 0.3)
    sigma_along = torch.where(
        choice < MOTION_BLUR_PROBABILITY, blur_scale * random.uniform(0.8, 2.5, (1, 1)), sigma_across
    )
    kernels = (-0.5 * ((along / sigma_along).square() + (across / sigma_across).square())).flatten(1).softmax(1)
    kernels = kernels.view(-1, 1, 1, len(offsets), len(offsets)).expand(-1, 3, -1, -1, -1).flatten(0, 1)
    blurred = functional.conv2d(images.flatten(0, 1)[None], kernels, padding=BLUR_RADIUS_PX, groups=len(kernels))
    noise_std = expand_to_images(random.uniform(1, 7) * random.bernoulli(NOISE_PROBABILITY))
    return torch.addcmul(blurred.view(images.shape), torch.randn_like(images), noise_std).clamp(0, 255)


def augment_appearance(images: Tensor, regions: Tensor, random: BatchRandom, blur_scale: float = 1.0) -> Tensor:
    """Apply all photometric augmentations, and return the (N, H, W, 3) layout that the networks take."""
    images = jitter_colors(recolor_regions(darken_skin(images, random), regions, random), random)
    return apply_low_light(degrade_images(images, random, blur_scale), random).permute(0, 2, 3, 1).contiguous()
