"""Selects the training device and its precision."""

import torch


def select_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def supports_bfloat16(device: torch.device) -> bool:
    """Return whether the hardware has bfloat16. Its emulation is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def create_autocast(device: torch.device) -> torch.autocast:
    # CUDA graph capture does not support the cache of cast weights.
    return torch.autocast(device.type, torch.bfloat16, enabled=supports_bfloat16(device), cache_enabled=False)
