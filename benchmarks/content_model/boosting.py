"""Fits decision trees with LightGBM, and converts them to the arrays that the product evaluates."""

from typing import Any

import lightgbm
import numpy as np

from crawlyard.crawling.parsing.content.structure import Floats
from crawlyard.crawling.parsing.content.trees import MAX_LEAVES, Trees

from .pages import Example

TREES = 160
SETTINGS = {
    "objective": "cross_entropy",
    "learning_rate": 0.1,
    "num_leaves": MAX_LEAVES,
    "min_data_in_leaf": 100,
    "feature_fraction": 0.2,
    "lambda_l2": 50,
    "max_bin": 63,
    "seed": 0,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "verbose": -1,
}


def fit_trees(examples: list[Example], tables: list[Floats]) -> Trees:
    labels = np.concatenate([each.labels for each in examples])
    weights = np.concatenate([each.block_weights() for each in examples])
    weights /= weights.mean()
    # Most blocks are menu items of little weight. A sample of them teaches as much, in half the time.
    is_used = np.random.default_rng(0).random(len(weights)) < weights
    data = lightgbm.Dataset(np.vstack(tables)[is_used], labels[is_used], weight=np.maximum(weights[is_used], 1))
    return convert(lightgbm.train(SETTINGS, data, TREES))


def convert(booster: lightgbm.Booster) -> Trees:
    roots = [tree["tree_structure"] for tree in booster.dump_model()["tree_info"]]
    shape = (MAX_LEAVES - 1, len(roots))  # A split that a smaller tree does not use rules out no leaves.
    values = np.zeros((len(roots), MAX_LEAVES), np.float32)
    trees = Trees(np.zeros(shape, int), np.zeros(shape, np.float32), np.zeros(shape, np.uint32), values)

    def add(node: dict[str, Any], tree: int, first: int) -> int:
        """Adds a subtree, and numbers its leaves from `first`. Returns the number after its last leaf."""
        if "leaf_value" in node:
            trees.values[tree, first] = round(node["leaf_value"], 4)
            return first + 1
        middle, split = add(node["left_child"], tree, first), (node["split_index"], tree)
        trees.features[split], trees.thresholds[split] = node["split_feature"], node["threshold"]
        trees.left_leaves[split] = (1 << middle) - (1 << first)
        return add(node["right_child"], tree, middle)

    for tree, root in enumerate(roots):
        add(root, tree, 0)
    return trees
