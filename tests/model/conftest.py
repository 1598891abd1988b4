import math
from dataclasses import replace

import numpy as np
import pytest

from termsift import Model
from termsift.model.out_of_scope import OutOfScope, OutOfScopeClass
from termsift.model.overrides import Override
from termsift.model.training_record import Training
from termsift.model.weighting import FREQUENCIES, Weighting
from termsift.text.rules import TextRules

PIECES = [
    *"    aabbc好好差不质質のｶﾞกี่ำé\u0301\u0323",
    *"İß…ﷺ👍👩🏽\u200d\u200d\ufe0f🇨🇳\u1112\u1161\u11ab\ud800\0\n,!*'’+#𠮷",
    *(" ab ", " abc ", " abab ", " ba "),
]


def arbitrary_texts(random, n):
    """Mostly of the characters that the text rules treat specially, with some from all of Unicode."""

    def piece():
        if random.random() < 0.9:
            return PIECES[random.integers(len(PIECES))]
        code = random.integers(random.choice([0x600, 0x3400, 0x20000, 0x110000]))
        # A high surrogate and a low one would be one character in JavaScript.
        return "\ud800" if 0xD800 <= code < 0xE000 else chr(code)

    return ["".join(piece() for _ in range(random.integers(25))) for _ in range(n)]


@pytest.fixture(params=range(18))
def arbitrary(request):
    """A seeded model and texts for it. Between them the models have every feature and kind of weights."""
    seed = request.param
    random = np.random.default_rng(seed)
    rules = TextRules("spaces" if seed % 5 == 4 else "units", beginnings=seed % 7 != 6)
    texts = arbitrary_texts(random, 200)
    runs = [units for text in texts if (units := rules.units(text))]

    def phrase():
        units = runs[random.integers(len(runs))][random.integers(3) :][: random.integers(1, 4)] or ["ab"]
        if random.random() < 0.3:
            return " ".join([*units[:-1], units[-1][: random.integers(2, 4)]]) + "*"
        return " ".join(units)

    def spelt(*phrases):
        return rules.as_terms(phrases)

    terms = spelt(*(phrase() for _ in range(150)))
    n_classes = [2, 3, 40][seed // 3 % 3]
    classes = [f"class {k}" for k in range(n_classes)]
    # Whole numbers make ties, which every path must break alike.
    weights = random.normal(0, 4, (len(terms), n_classes)).round(seed % 2 * 3)
    weights *= random.random(weights.shape) < (0.06 if seed < 9 else 0.9)
    overrides = [
        Override(one, str(random.choice([*classes[:2], "further"])), tuple(spelt(*exceptions)))
        for one in spelt(*(phrase() for _ in range(12)), "好", "ab*", "abc") * 2
        for exceptions in [[f"不 {one}", f"{one} 好", f"ab {one}", "ab*", phrase()][: random.integers(6)]]
    ]
    words = {unit: random.uniform(1, 5) for units in runs[:30] for unit in units}
    other = OutOfScope("other", 0.6 / n_classes**0.5, 0.7, 1.0, 4.0, words)
    if seed not in (2, 14):
        learnt = OutOfScopeClass(
            1.0, -1.0, {term: round(8 * math.sin(at), 3) for at, term in enumerate(terms[::3])}
        )
        offset, learnt = math.log(n_classes), None if seed == 11 else learnt
        other = replace(other, threshold=0.5, slips=seed % 2, offset=offset, learnt=learnt)
    model = Model(
        classes,
        terms,
        weights,
        random.normal(size=n_classes).round(seed % 2 * 3),
        random.dirichlet([3] * n_classes),
        rules=rules,
        training=Training(settings={"ban": ["zebra"]} if seed % 4 == 2 else {}),
        weighting=Weighting(str(random.choice(FREQUENCIES)), None if seed % 4 == 3 else 5.0),
        thresholds=random.random(n_classes) if seed % 3 == 1 else None,
        other=other if seed % 3 == 2 else None,
        overrides=overrides if seed % 4 else (),
    )
    return model, texts
