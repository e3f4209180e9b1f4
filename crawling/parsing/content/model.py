"""Estimates how likely each block is to be main content, with a small neural network that `benchmarks.main_text` trains."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import msgspec
import numpy as np

from .features import Floats, PageFeatures, Weights


@dataclass
class Model:
    """A neural network with one hidden layer, and a skip connection from the features to the output."""

    token_weights: dict[str, Weights]  # by kind
    means: Floats
    spreads: Floats
    hidden: Floats
    hidden_bias: Floats
    output: Floats
    direct: Floats
    bias: Floats

    def chances(self, page: PageFeatures) -> Floats:
        rows = inputs(page.rows(self.token_weights), page.sizes, self.means, self.spreads)
        hidden = np.maximum(rows @ self.hidden + self.hidden_bias, 0)
        return sigmoid(hidden @ self.output + rows @ self.direct + self.bias)


def inputs(rows: Floats, sizes: Floats, means: Floats, spreads: Floats) -> Floats:
    """Standardizes a page's features, and appends each feature's difference from its mean on that page."""
    standard = np.clip((rows - means) / spreads, -4, 4)
    return np.hstack([standard, standard - sizes @ standard / sizes.sum()])


def sigmoid(scores: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-np.clip(scores, -30, 30))))


@cache
def shipped_model() -> Model:
    stored = msgspec.json.decode(files(__package__).joinpath("model.json").read_bytes())
    return Model(stored["token_weights"], **{name: np.array(array) for name, array in stored["network"].items()})
