"""Names objects with an open-vocabulary image model, from their thumbnails."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer, logging

from hoi_perception.archive.object_names import COMMON_OBJECT_NAMES
from hoi_perception.core.array_types import Array, Image
from hoi_perception.errors import WeightsError, collapse_whitespace

MODEL_NAME = "google/siglip2-base-patch16-224"
PROMPT_TEMPLATE = "a photo of a hand holding a {}."
PROMPT_TOKEN_COUNT = 64  # the model was trained on prompts padded to this length
MIN_PROBABILITY = 0.5  # at 0.4, half of the names on val-wide are wrong


class NamingModel:
    """Chooses among `candidate_names`. Common objects compete with them, so that an unlisted object gets no name."""

    def __init__(self, candidate_names: tuple[str, ...]) -> None:
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        try:
            self._model = AutoModel.from_pretrained(MODEL_NAME).eval()
            tokenizer = AutoTokenizer.from_pretrained(MODEL_NAME)
        except OSError as error:
            raise WeightsError(f"cannot load {MODEL_NAME}: {collapse_whitespace(error)}") from error
        self._candidate_names = candidate_names
        candidate_words = {word for name in candidate_names for word in name.lower().split()}
        distractors = [name for name in COMMON_OBJECT_NAMES if candidate_words.isdisjoint(name.split())]
        prompts = [PROMPT_TEMPLATE.format(name.lower()) for name in (*candidate_names, *distractors)]
        tokens = tokenizer(
            prompts, padding="max_length", max_length=PROMPT_TOKEN_COUNT, truncation=True, return_tensors="pt"
        )
        with torch.inference_mode():
            self._text_embeddings = _normalize(self._model.get_text_features(input_ids=tokens.input_ids))

    def embed_crops(self, crops: Sequence[Image]) -> Array:
        """Return the (crops, dimensions) unit embeddings of BGR crops."""
        pixels = torch.from_numpy(np.stack(crops)[..., ::-1].copy()).permute(0, 3, 1, 2) / 127.5 - 1
        with torch.inference_mode():
            return _normalize(self._model.get_image_features(pixel_values=pixels))

    def choose_name(self, crops: Sequence[Image]) -> str | None:
        """Return None if no candidate is probable enough."""
        similarities = (self.embed_crops(crops) @ self._text_embeddings.T).mean(0)
        weights = np.exp(self._model.logit_scale.exp().item() * (similarities - similarities.max()))
        probabilities = (weights / weights.sum())[: len(self._candidate_names)]
        return self._candidate_names[probabilities.argmax()] if probabilities.max() >= MIN_PROBABILITY else None


def _normalize(output: Any) -> Array:
    return np.asarray(torch.nn.functional.normalize(output.pooler_output).numpy())
