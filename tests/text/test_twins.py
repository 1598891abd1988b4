"""The kernels against their plain twins, on any Unicode. `test_bounds` runs these with checks on."""

import sys
import unicodedata
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from termsift.text import chunks, stream
from termsift.text.characters import characters, normalise
from termsift.text.kernels.packing import normalise_in_kernels
from termsift.text.rules import SPLITS, TextRules
from termsift.text.stream import Stream
from termsift.text.terms import counting
from termsift.text.terms.counting import TermShape, count_in_kernels, count_plainly
from termsift.text.terms.matching import Matcher

AWKWARD = "aabc+#'’ \n服务很好差質のｶﾞกี่ำé\u0301\u0323İß…ﷺ👍👩🏽\u200d\ufe0f🇨🇳\u1112\u1161\u11ab\ud800\0,!"
text = st.text(st.sampled_from(AWKWARD), max_size=30) | st.text(st.characters(), max_size=20)
texts = st.lists(text, max_size=8)
rules = st.sampled_from([TextRules(split, beginnings=False) for split in SPLITS])
shapes = st.builds(TermShape, st.integers(1, 5), st.integers(1, 3), st.booleans(), st.booleans())


def contents(found):
    counts = found.counts
    arrays = (
        counts.indptr,
        counts.indices,
        counts.data,
        found.whole,
        found.sizes,
        found.lengths,
        found.stream.fingerprints(),
    )
    return [found.terms(), *(array.tolist() for array in arrays)]


@settings(max_examples=300)
@given(texts, rules, shapes, st.sampled_from([1, 0.5]))
def test_counting(texts, rules, shape, share):
    support = np.full(len(texts), share)
    fast = count_in_kernels(Stream.cut_in_kernels(texts, rules, 1), rules, shape, support, 1)
    assert contents(fast) == contents(count_plainly(Stream.cut_plainly(texts, rules), rules, shape, support))


@settings(max_examples=200)
@given(texts, texts, rules, shapes)
def test_matching_finds_what_counting_found(known, others, rules, shape):
    found = count_plainly(Stream.cut_plainly(known, rules), rules, shape, np.ones(len(known)))
    matcher = Matcher(found.terms(), rules)
    fast, plain = matcher.match_in_kernels(known + others), matcher.match_plainly(known + others)
    assert [part.tolist() for part in fast] == [part.tolist() for part in plain]
    assert (matcher.count(known)[0] != found.counts).nnz == 0


WORDS = st.text("abé'1 好*", max_size=14)


@settings(max_examples=300)
@given(st.lists(WORDS, max_size=12), st.lists(WORDS), rules)
def test_beginnings_match_alike(written, texts, rules):
    rules = replace(rules, beginnings=True)
    terms = rules.as_terms([*written, *(f"{word[:size]}*" for word in written for size in (2, 3, 6))])
    matcher = Matcher(terms, rules)
    fast, plain = matcher.match_in_kernels(written + texts), matcher.match_plainly(written + texts)
    assert [part.tolist() for part in fast] == [part.tolist() for part in plain]


def test_every_code_point():
    everything = "".join(map(chr, range(sys.maxunicode + 1)))
    known = [c for c in everything if unicodedata.category(c) not in ("Cn", "Co") or ord(c) % 97 == 0]
    fast, plain = Stream.cut_in_kernels(known, TextRules(), 2), Stream.cut_plainly(known, TextRules())
    assert fast.spellings == plain.spellings
    assert np.array_equal(fast.units, plain.units)
    assert normalise(normalise(everything)) == normalise(everything)


def test_small_chunks_and_threads_change_nothing(english, chinese, monkeypatch):
    texts, rules, support = english[0] + chinese[0], TextRules(), np.full(720, 0.5)
    expected = contents(count_plainly(Stream.cut_plainly(texts, rules), rules, TermShape(), support))
    monkeypatch.setattr(stream, "_CHUNK_CHARACTERS", 500)
    monkeypatch.setattr(counting, "_SHARD_POSITIONS", 300)
    monkeypatch.setattr(counting, "_SPELT_AT_ONCE", 100)
    found = count_in_kernels(Stream.cut_in_kernels(texts, rules, 3), rules, TermShape(), support, 3)
    assert contents(found) == expected


def test_many_similar_words_are_never_merged():
    words = [f"w{number:x}" for number in range(60_000)]
    matcher = Matcher(words[::2])
    assert np.diff(matcher.match_in_kernels(words).indptr).tolist() == [1, 0] * 30_000
    assert Stream.cut_in_kernels(words, TextRules(), 1).spellings == ["", *sorted(words)]


@settings(max_examples=300)
@given(text)
def test_normalising(text):
    normal, origins = normalise(text), list(zip(*characters().origins(text), strict=True))
    assert normal == normalise(normal)
    assert len(origins) == len(normal)
    assert all(0 <= start < end <= len(text) for start, end in origins)


@given(text, rules)
def test_a_spelt_term_reads_back(text, rules):
    units = rules.units(text)
    assert list(rules.parse(rules.spell(units))) == units


@pytest.mark.parametrize("cut", [Stream.cut_plainly, lambda *given: Stream.cut_in_kernels(*given, 1)])
def test_a_text_past_the_limit_is_refused(cut, monkeypatch):
    monkeypatch.setattr(chunks, "MAX_TEXT_CHARACTERS", 10)
    with pytest.raises(ValueError, match="11 characters, and the limit is 10"):
        cut(["short", "x" * 11], TextRules())


@given(texts)
def test_normalising_many_texts(texts):
    assert normalise_in_kernels(texts) == list(map(normalise, texts))


def test_every_code_point_is_normalised_alike():
    everything = "".join(map(chr, range(sys.maxunicode + 1)))
    known = [c for c in everything if unicodedata.category(c) not in ("Cn", "Co") or ord(c) % 97 == 0]
    assert normalise_in_kernels(known) == list(map(normalise, known))
