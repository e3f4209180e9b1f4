"""Estimates how likely each block is to be main content, with the model that `benchmarks.main_text` trains."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

import msgspec
import numpy as np

from .features import PageFeatures
from .network import Network, Relations, Scale
from .structure import Floats
from .trees import Trees
from .vocabulary import Vocabulary

_SURE = 4  # Beyond these log-odds, the trees would rarely overturn the networks, so their time is saved.


@dataclass
class Model:
    """Averages decision trees and neural networks. They read the same features, but make different mistakes."""

    credit: str
    vocabularies: dict[str, Vocabulary]  # by kind of token
    trees: Trees
    scale: Scale
    networks: list[Network]

    def chances(self, page: PageFeatures) -> Floats:
        rows = page.rows(self.vocabularies)
        inputs, relations = self.scale.apply(rows), Relations(page)
        scores = np.mean([network.run(inputs, relations).scores for network in self.networks], 0, float)
        is_unsure = np.abs(scores) < _SURE
        scores[is_unsure] = (scores[is_unsure] + self.trees.scores(rows[is_unsure])) / 2
        return sigmoid(scores)

    def to_json(self) -> bytes:
        return msgspec.json.encode(self, enc_hook=_encode_array)

    @staticmethod
    def from_json(stored: bytes) -> "Model":
        return msgspec.json.decode(stored, type=Model, dec_hook=_decode_array)


def _encode_array(array: np.ndarray[Any, Any]) -> tuple[str, object]:
    """Writes an array as its type and its values, each with the fewest digits that identify it."""
    return array.dtype.name, (array.astype(str).astype(float) if array.dtype.kind == "f" else array).tolist()


def _decode_array(_: type, stored: tuple[str, object]) -> np.ndarray[Any, Any]:
    dtype, values = stored
    return np.array(values, dtype)


def sigmoid(scores: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-np.clip(scores, -30, 30))))


@cache
def shipped_model() -> Model:
    return Model.from_json(files(__package__).joinpath("model.json").read_bytes())
