"""Fits a neural network by gradient descent, with the AdamW optimizer."""

import numpy as np

from crawlyard.crawling.parsing.content.model import sigmoid
from crawlyard.crawling.parsing.content.network import Network, Relations
from crawlyard.crawling.parsing.content.structure import Floats

from .pages import Example

WIDTH, MESSAGE_WIDTH = 64, 16
EPOCHS, PAGES_A_STEP, WARM_UP_STEPS = 6, 4, 50
RATE, DECAY, DROPOUT, F1_WEIGHT = 0.003, 0.1, 0.25, 3


def fit_network(examples: list[Example], inputs: list[Floats], seed: int) -> Network:
    random, features = np.random.default_rng(seed), inputs[0].shape[1]
    relations = [Relations(each.page) for each in examples]
    network = random_network(random, features, relations[0].count)
    parts = list(vars(network).values())
    means, squares = [0 * part for part in parts], [0 * part for part in parts]
    order = np.concatenate([random.permutation(len(examples)) for _ in range(EPOCHS)])
    steps = np.array_split(order, max(len(order) // PAGES_A_STEP, 1))
    for step, pages in enumerate(steps, 1):
        masks = (random.random((len(pages), features)) > DROPOUT) / np.float32(1 - DROPOUT)
        of_pages = [
            vars(gradients(network, inputs[at] * mask, relations[at], examples[at])).values()
            for at, mask in zip(pages, masks, strict=True)
        ]
        slopes = [sum(each) / len(pages) for each in zip(*of_pages, strict=True)]
        length = max(sum(np.square(slope).sum() for slope in slopes) ** 0.5, 1)  # No odd page may cause a long step.
        rate = RATE * min(step / WARM_UP_STEPS, 1) * (1 - step / len(steps))
        for part, mean, square, slope in zip(parts, means, squares, slopes, strict=True):
            mean += 0.1 * (slope / length - mean)
            square += 0.01 * ((slope / length) ** 2 - square)
            part -= rate * (mean / (np.sqrt(square / (1 - 0.99**step)) + 1e-8) + DECAY * part)
    return Network(*(part.round(3) for part in parts))


def random_network(random: np.random.Generator, features: int, relations: int) -> Network:
    def weights(spread: float, *shape: int) -> Floats:
        return random.normal(0, spread / shape[0] ** 0.5, shape).astype(np.float32)

    return Network(
        first=weights(0.7, features, WIDTH),
        first_bias=weights(0, WIDTH),
        messages=weights(0.7, WIDTH, MESSAGE_WIDTH),
        second_from_first=weights(0.35, WIDTH, WIDTH),
        second_from_heard=weights(0.35, relations * MESSAGE_WIDTH, WIDTH),
        second_bias=weights(0, WIDTH),
        output=weights(0.35, WIDTH),
        output_bias=weights(0, 1),
    )


def gradients(network: Network, inputs: Floats, relations: Relations, example: Example) -> Network:
    """Differentiates a page's loss with respect to each of the network's weights."""
    first, heard, second, scores = network.run(inputs, relations)
    at_scores = _loss_gradient(sigmoid(scores), example).astype(np.float32)
    at_output = np.outer(at_scores, network.output)
    at_second = at_output * (second > 0)
    at_messages = relations.send_back(at_second @ network.second_from_heard.T)
    at_first = (at_output + at_second @ network.second_from_first.T + at_messages @ network.messages.T) * (first > 0)
    return Network(
        first=inputs.T @ at_first,
        first_bias=at_first.sum(0),
        messages=first.T @ at_messages,
        second_from_first=first.T @ at_second,
        second_from_heard=heard.T @ at_second,
        second_bias=at_second.sum(0),
        output=at_scores @ (first + second),
        output_bias=at_scores.sum(keepdims=True),
    )


def _loss_gradient(chances: Floats, example: Example) -> Floats:
    """The loss is the cross-entropy of the page's blocks, less its expected F1."""
    labels, sizes = example.labels, example.page.sizes
    total = (chances + labels) @ sizes + 5
    f1 = 2 * (chances * labels) @ sizes / total
    of_f1 = sizes * (2 * labels - f1) / total * chances * (1 - chances)
    return np.asarray((chances - labels) * example.block_weights() - F1_WEIGHT * of_f1)
