import numpy as np
from pycocotools import mask as coco

from hoi_perception.core.run_length import encode_rle
from support.results import make_random_mask


def test_encode_rle_random_patch_equals_reference_encoding():
    rng = np.random.default_rng(0)
    for _ in range(500):
        mask, full = make_random_mask(rng, *rng.integers(1, 7, 2).tolist())
        assert (
            encode_rle(mask.pixels, (mask.x, mask.y), full.shape)["counts"]
            == coco.encode(np.asfortranarray(full))["counts"].decode()
        )
