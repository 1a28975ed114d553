"""The kernels that read words, against the reference."""

import numpy as np
import pytest
from csboost.reference.costboost import words as twin
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import logit
from trees import seeded

from csboost._core.gbdt.words import TermIndex, split_words
from csboost._costboost.features import word_models
from csboost._costboost.features.frequency import Frequency
from csboost._costboost.features.vocabulary import Vocabulary, split_terms

TEXT = st.text("abZ019 .,_!?$ßİﬁ²Ａé東タก่́한😀\n\0\U00020001", max_size=30)


@seeded(100)
@given(st.lists(TEXT, max_size=5))
def test_terms(texts):
    index = TermIndex()
    starts, terms, _ = index.add(texts)
    spelt = index.spell(np.arange(len(index)))
    again = TermIndex(spelt).match(texts)
    assert (again[0].tolist(), again[1].tolist()) == (starts.tolist(), terms.tolist())
    for i, text in enumerate(texts):
        assert split_words(text) == twin.split_words(text)
        found = sorted(spelt[term] for term in terms[starts[i] : starts[i + 1]])
        assert found == sorted(twin.split_terms(text)) == sorted(split_terms(text))


@pytest.mark.parametrize("n_slots", [3, 10])
def test_each_slots_model(n_slots, monkeypatch):
    monkeypatch.setattr(word_models, "COSTS", (0.1, 1))
    rng = np.random.default_rng(0)
    numbers = rng.zipf(1.5, (150, 6)) % 50
    texts = np.array([" ".join(map(str, row)) for row in numbers], object)
    y, weights = (numbers == 2).any(axis=1).astype(int), rng.integers(1, 3, 150).astype(float)
    slots, sees = rng.integers(0, n_slots, 150, np.uint8), 1 - np.eye(n_slots, dtype=np.uint8)
    documents = word_models.Documents(texts, slots, y, weights, weights)
    matrix = word_models.TermMatrix.of(documents, Frequency(3, np.ones(2), {}), 1)
    models = word_models.fit_word_models(matrix, documents, sees, 1)

    rows = list(map(twin.Document, texts, y, weights))
    idf = twin.inverse_document_frequencies(rows, 3)
    assert dict(zip(matrix.terms, matrix.idf / twin.UNIT, strict=True)) == idf
    offset = logit(np.average(y, weights=weights))
    for slot in (0, n_slots - 1, n_slots):  # the last model learns from all
        seen = [row for row, own in zip(rows, slots, strict=True) if own != slot]
        score = twin.fit_word_model(seen, idf, offset, (0.1, 1))
        own = np.ascontiguousarray(models.weights[:, [slot]])
        found = Vocabulary(0, matrix.terms, matrix.idf, own, (1,)).scores(texts)[:, 0]
        assert_allclose(found, list(map(score, texts)), atol=3e-3)


@pytest.mark.parametrize("n_words", [63, 64, 65, 128, 300])
def test_a_long_text_loses_no_pair(n_words):
    text = " ".join(map(str, range(n_words)))
    index = TermIndex()
    terms = index.add([text])[1].astype(np.intp)
    assert sorted(index.spell(terms)) == sorted(twin.split_terms(text))
