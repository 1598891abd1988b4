"""Whether a model still fits the texts that it is given, judged without labels."""

from dataclasses import dataclass
from itertools import chain, islice
from typing import Literal, NamedTuple

import numpy as np

from termsift.core.arrays import Array
from termsift.explore.quotes import excerpt
from termsift.explore.subjects import SubjectReader, scored_in_steps
from termsift.linear.statistics import wilson
from termsift.model.answers import DECIMALS, Scored
from termsift.model.model import Model

# A text is doubtful or unfamiliar if it is like the worst tenth of training's held-out texts.
_WORST = 0.1
# Without such a record: if it is barely likelier than not, or holds no term.
_DOUBTFUL, _UNFAMILIAR = 0.6, 0.0
# A model is said not to fit when such texts are surely this many times as common as they were. A month of
# complaints alone can double them.
_ALARM = 3
# It is also said not to if this share of the terms that should be in several texts are ten times rarer.
_MISSING_ALARM, _COMMON_TEXTS, _HARDLY = 0.1, 5, 0.1
_FEWEST_TERMS = 30
_UNKNOWN_WORDS = 12
_MIN_TEXTS = 3
_EXAMPLES = 5
_EXAMPLE_BYTES = 200

Status = Literal["fits", "doubtful", "unfamiliar", "unknown"]


@dataclass(frozen=True)
class Signal:
    share: float  # of the new texts
    in_training: float | None  # of training's held-out texts, if the model has that record


@dataclass(frozen=True)
class UnknownWord:
    word: str
    texts: int  # among those that were sampled


@dataclass(frozen=True)
class Fit:
    """`status` names the signal that is too high, if any. It is "unknown" with nothing to compare them to."""

    status: Status
    doubtful: Signal  # texts whose answer has a low confidence
    unfamiliar: Signal  # texts with few of the model's terms for their length
    missing_terms: float | None  # the share of the model's common terms that the texts hardly use
    unknown_words: list[UnknownWord]  # those of such texts that the model has no term for
    to_label: list[str]  # a few such texts that hold them


class Limit(NamedTuple):
    """A value at or under which a text counts, and the share of training's texts that did."""

    value: float
    in_training: float | None

    @staticmethod
    def of(model: Model, measure: str, otherwise: float) -> "Limit":
        if len(quantiles := model.training.quantiles.get(measure, ())) < 2:
            return Limit(otherwise, None)
        levels = np.linspace(0, 1, len(quantiles))
        value = quantiles[np.searchsorted(levels, _WORST - 1e-9)]
        return Limit(value, round(float(levels[np.searchsorted(quantiles, value, "right") - 1]), DECIMALS))


def poorly_fitted(model: Model, scored: Scored) -> Array:
    """Whether each text is doubtful, and whether it is unfamiliar, shape (n_texts, 2)."""
    measures = np.column_stack([scored.confidence, scored.term_rates]).round(DECIMALS)
    return measures <= [limit.value for limit in _limits(model)]


def judge_fit(model: Model, n_poor: Array, n_texts: int, sample: SubjectReader) -> Fit:
    """Whether the model fits. `n_poor` is the sum of `poorly_fitted` over all the texts."""
    shares, missing = n_poor / n_texts, _missing_terms(model, sample)
    doubtful, unfamiliar = (
        Signal(round(share, DECIMALS), limit.in_training)
        for share, limit in zip(shares.tolist(), _limits(model), strict=True)
    )
    least_doubtful, least_unfamiliar = wilson(shares, np.array(n_texts))[0]
    status: Status = "fits"
    # Texts about one product lack many terms too, but the model is then no worse at them.
    is_harder = least_doubtful > (doubtful.in_training or 0) or least_unfamiliar > (
        unfamiliar.in_training or 0
    )
    if least_unfamiliar > _alarm(unfamiliar) or (is_harder and (missing or 0) > _MISSING_ALARM):
        status = "unfamiliar"
    elif least_doubtful > _alarm(doubtful):
        status = "doubtful"
    elif doubtful.in_training is None:
        status = "unknown"
    return Fit(status, doubtful, unfamiliar, missing, *_unknown_words(model, sample))


def _missing_terms(model: Model, sample: SubjectReader) -> float | None:
    """The share of the model's common terms that the sample hardly uses, or None if too few are common.

    Texts from another field can be dense with everyday terms, but lack those of the model's own.
    """
    holding = model.matcher.count(sample.texts, model.n_jobs)[0].getnnz(axis=0)
    # A term is also rare where its class has become so.
    mix = np.bincount(sample.labels, minlength=len(model.classes_))[: len(model.classes_)] / len(sample.texts)
    usual = model.term_texts_ * np.minimum(mix / model.priors_, 1)[model.influence().favoured] ** 2
    expected = usual * holding.sum() / max(model.term_texts_.sum(), 1)
    is_common = (expected >= _COMMON_TEXTS) & (model.term_texts_ >= _COMMON_TEXTS)
    if is_common.sum() < _FEWEST_TERMS:
        return None
    return round(float((holding <= expected * _HARDLY)[is_common].mean()), DECIMALS)


def _alarm(signal: Signal) -> float:
    usual = signal.in_training
    return 1 if usual is None else min(_ALARM * usual, (1 + usual) / 2)


def _limits(model: Model) -> tuple[Limit, Limit]:
    return Limit.of(model, "confidence", _DOUBTFUL), Limit.of(model, "term_rate", _UNFAMILIAR)


def _unknown_words(model: Model, sample: SubjectReader) -> tuple[list[UnknownWord], list[str]]:
    """Words that the model has no term for, and a few texts that hold them.

    A small model lacks many words because they say nothing. Those that it misses gather in poor texts.
    """
    # A text with several tags is in the sample once for each.
    rows = {text: at for at, text in enumerate(sample.texts)}
    texts, held = list(rows), sample.by_text(sample.words.nouns + sample.words.remarks)[list(rows.values())]
    is_poor = np.concatenate(
        [poorly_fitted(model, scored).any(axis=1) for scored in scored_in_steps(model, texts)]
    )
    words, everywhere, in_poor = sample.words.spellings, held.getnnz(axis=0), held[is_poor].getnnz(axis=0)
    order = np.argsort(-in_poor * (in_poor / everywhere.clip(1)) ** 3, kind="stable")
    candidates = (at for at in order[in_poor[order] >= _MIN_TEXTS].tolist() if " " not in words[at])
    unknown = list(islice((at for at in candidates if not _is_known(model, words[at])), _UNKNOWN_WORDS))

    examples: list[str] = []
    for word in unknown[:_EXAMPLES]:
        holding = [
            texts[at] for at in held[:, word].nonzero()[0] if is_poor[at] and texts[at] not in examples
        ]
        examples += sorted(
            holding, key=lambda text: (abs(len(text.encode(errors="replace")) - _EXAMPLE_BYTES / 2), text)
        )[:1]
    return (
        [
            UnknownWord(words[at], int(everywhere[at]))
            for at in sorted(unknown, key=lambda at: -everywhere[at])
        ],
        [str(excerpt(text, [], _EXAMPLE_BYTES)) for text in examples],
    )


def _is_known(model: Model, word: str) -> bool:
    """Whether the model's terms cover all of the word."""
    spans = chain.from_iterable(model.matcher.locate(word).values())
    return len({at for span in spans for at in range(*span)}) == len(word)
