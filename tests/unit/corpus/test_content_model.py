"""The model of main content: how it is evaluated, stored and trained, and what is chosen from its estimates."""

import copy
import re
from importlib.resources import files

import lightgbm
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.content_model import boosting, descent
from benchmarks.content_model.labels import label_blocks
from benchmarks.content_model.pages import Example, LabeledPage
from benchmarks.content_model.training import train
from benchmarks.content_model.vocabularies import MIN_DOMAINS, TokenCounts, names_a_brand
from crawlyard.crawling.parsing.content.blocks import words_of
from crawlyard.crawling.parsing.content.choice import choose
from crawlyard.crawling.parsing.content.main_content import describe
from crawlyard.crawling.parsing.content.model import Model, shipped_model, sigmoid
from crawlyard.crawling.parsing.content.network import Relations

FIRST = "Sourdough needs only flour, water and salt, but it asks for patience."
SECOND = "Bake it in a covered pot for twenty minutes, and then without the lid."
MENU = "<nav><ul><li><a href=/>Home</a><li><a href=/shop>Shop</a></ul></nav>"
ARTICLE = f"{MENU}<div class=story><h1>Bread</h1><p>{FIRST}<p>{SECOND}</div><div class=legal>All rights reserved</div>"


def texts(page, is_chosen):
    return [block.text for block, chosen in zip(page.outline.blocks, is_chosen, strict=True) if chosen]


def example(html=ARTICLE, domain="example.com"):
    page, content = describe(html), f"{FIRST}\n{SECOND}"
    return Example(LabeledPage(None, domain, "article", content), page, label_blocks(page, content))


@given(st.text(st.characters(codec="ascii") | st.sampled_from("’—\xa0")))
def test_ascii_text_is_split_like_any_other(text):
    assert words_of(text) == re.findall(r"\w+", text.lower())


@pytest.mark.parametrize(
    ("html", "blocks"),
    [
        (MENU, ["Home Shop"]),
        (f"<main>{MENU}</main>", ["Home", "Shop"]),
        (f"<nav><p>Home<h1>Bread</h1><p>{FIRST}", ["Home", "Bread", FIRST]),  # The menu was never closed.
    ],
)
def test_a_menu_is_one_block_unless_it_may_hold_content(html, blocks):
    assert [block.text for block in describe(html).outline.blocks] == blocks


@pytest.mark.parametrize(
    ("html", "kept"),
    [
        (f"<p>{FIRST}</p><blockquote>{FIRST}</blockquote><p>{SECOND}", [FIRST, SECOND]),
        (f"<p>{FIRST}<p>{SECOND}<p>{FIRST}", [FIRST, SECOND, FIRST]),
        (f"<p>{FIRST}<dl><dt>bake()<dd>{FIRST}</dl>", [FIRST, "bake()", FIRST]),
    ],
)
def test_a_copy_in_other_markup_is_dropped_except_in_a_manual(html, kept):
    page = describe(html)
    assert texts(page, choose(page, np.ones(len(page.sizes)))) == kept


def test_a_small_page_is_kept_whole():
    page = describe(f"{MENU}<main><h1>Contact</h1><p>{FIRST}<p>Call us.</p><aside><p>Advert</aside></main>")
    assert texts(page, choose(page, np.array([0.01, 0.01, 0.9, 0.01, 0.01]))) == ["Contact", FIRST, "Call us."]


def test_the_bundled_model_has_its_credit_and_names_no_brand():
    model = shipped_model()
    assert "Murrough Foley (CC BY 4.0)" in model.credit
    assert not [token for each in model.vocabularies.values() for token in each.tokens if names_a_brand(token)]


def test_the_bundled_model_is_read_without_loss():
    stored = files("crawlyard.crawling.parsing.content").joinpath("model.json").read_bytes()
    assert Model.from_json(stored).to_json() == stored


def test_only_the_first_copy_of_the_content_is_labeled():
    labeled = example(f"{ARTICLE}<aside>{FIRST}</aside>")
    assert texts(labeled.page, labeled.labels > 0.5) == [FIRST, SECOND]
    assert not labeled.labels[-1]


def test_a_token_needs_many_domains_and_must_not_name_a_brand():
    examples = [example("<p class='story facebook'>Text", f"{number}.example") for number in range(MIN_DOMAINS)]
    examples += [example("<p class=house>Text") for _ in range(MIN_DOMAINS)]
    assert TokenCounts(examples, "names").learn(np.ones(len(examples), bool)).tokens == ["<body>", "<p>", "story"]


def test_converted_trees_agree_with_lightgbm():
    rows = np.random.default_rng(0).normal(size=(4000, 8)).astype(np.float32)
    labels = sigmoid(rows[:, 0] * rows[:, 1] + rows[:, 2:].sum(1))
    booster = lightgbm.train(boosting.SETTINGS | {"min_data_in_leaf": 70}, lightgbm.Dataset(rows, labels), 20)
    assert boosting.convert(booster).scores(rows) == pytest.approx(booster.predict(rows, raw_score=True), abs=0.002)


def test_gradients_agree_with_finite_differences():
    labeled, random = example(), np.random.default_rng(0)
    labels, sizes, relations = labeled.labels, labeled.page.sizes, Relations(labeled.page)
    inputs, network = random.normal(size=(len(sizes), 6)), descent.random_network(random, 6, relations.count)

    def loss(name, step):
        moved = copy.copy(network)
        setattr(moved, name, getattr(network, name) + step)
        chances = sigmoid(moved.run(inputs, relations).scores)
        entropy = -labeled.block_weights() @ (labels * np.log(chances) + (1 - labels) * np.log(1 - chances))
        return entropy - descent.F1_WEIGHT * 2 * (chances * labels) @ sizes / ((chances + labels) @ sizes + 5)

    for name, gradient in vars(descent.gradients(network, inputs, relations, labeled)).items():
        step = random.normal(0, 1e-7, gradient.shape)
        assert loss(name, step) - loss(name, -step) == pytest.approx(2 * (gradient * step).sum(), rel=0.001)


def test_training_learns_its_examples_and_can_be_repeated():
    examples = [example(domain=f"{number}.example") for number in range(100)]
    model, page = train(examples), examples[0].page
    assert texts(page, model.chances(page) > 0.5) == [FIRST, SECOND]
    assert train(examples).to_json() == model.to_json()
