"""The report's box in which a reader tries the model, which runs the JavaScript that `export` writes."""

from typing import Any, NamedTuple

from markupsafe import Markup

from termsift.core.wording import inert
from termsift.model.export.writing import javascript_scorer
from termsift.model.model import Model
from termsift.render.html.drawing import asset

# This many weights add about 4 MB to the page.
_MOST_WEIGHTS = 400_000


class TryBox(NamedTuple):
    """What `sections/try.html` needs. The page's policy must allow `script`."""

    model: dict[str, Any]
    script: Markup

    @staticmethod
    def of(model: Model) -> "TryBox | None":
        """The box, or None if the model needs the segmenter or would make the page too large to send."""
        if model.rules.split == "words" or model.n_weights_ > _MOST_WEIGHTS:
            return None
        names = [inert(str(label)) for label in model.labels_.tolist()]
        return TryBox(model.portable() | {"labels": names}, Markup(javascript_scorer()) + asset("try_box.js"))
