"""Conversions between probabilities and log-odds."""

import math

MIN_PROBABILITY = 1e-3  # keeps log-odds finite


def logit(probability: float) -> float:
    probability = min(max(probability, MIN_PROBABILITY), 1 - MIN_PROBABILITY)
    return math.log(probability / (1 - probability))


def sigmoid(log_odds: float) -> float:
    return 0.5 + 0.5 * math.tanh(log_odds / 2)
