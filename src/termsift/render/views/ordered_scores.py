"""Scores against ordered labels, as training, evaluating and the report all show them."""

from termsift.model.scale import Scale
from termsift.model.training_record import Level, OrderedScores
from termsift.render.blocks import GAP, Bar, Blocks, TableBlock, note, sentence
from termsift.render.words import Words, amount, on_scale, say, say_each, styled


def headline(scores: OrderedScores, scale: Scale, source: Words) -> Blocks:
    """The two figures beside the baseline's. `source` says what they were measured on."""
    correlation: Words = "-"
    if scores.spearman is not None and scores.spearman_interval:
        correlation = _figure(f"{scores.spearman:.3f}", [f"{end:.3f}" for end in scores.spearman_interval])
    error = _figure(on_scale(scores.mae, scale), [on_scale(end, scale) for end in scores.mae_interval or ()])
    baseline = say("ordered.baseline", label=f"{scores.baseline.prediction:g}")
    rows: list[list[Words]] = [
        [say("scores.this_model"), correlation, error],
        [baseline, "-" if scores.spearman is None else "0", on_scale(scores.baseline.mae, scale)],
    ]
    yield TableBlock([source, *say_each("ordered.spearman", "ordered.mae")], rows)
    yield note("scores.brackets")
    if scores.spearman is None:
        yield sentence("ordered.no_order")


def by_level(scores: OrderedScores, scale: Scale) -> Blocks:
    """The mean prediction and the error for each label, or band of labels."""
    rows = [
        [
            _name(level),
            amount(max(round(level.texts), 1)),
            on_scale(level.mae, scale),
            on_scale(level.mean_prediction, scale),
            Bar(scale.share(level.mean_prediction)),
        ]
        for level in scores.levels
    ]
    head = say_each("ordered.label", "column.texts", "ordered.mae", "ordered.mean_prediction")
    yield from (GAP, TableBlock([*head, ""], rows, "lrrrl"), GAP)


def _figure(value: str, ends: list[str]) -> Words:
    interval = say("ordered.interval", low=ends[0], high=ends[1]) if ends else ""
    return styled("", styled("strong", value), " ", styled("quiet", interval))


def _name(level: Level) -> Words:
    low, high = f"{level.low:g}", f"{level.high:g}"
    return low if low == high else say("ordered.band", low=low, high=high)
