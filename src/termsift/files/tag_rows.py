"""What only all the rows together say about tags: which rows are one text, and which nobody has reached."""

from collections.abc import Sequence

import numpy as np

from termsift.core.arrays import Array
from termsift.data.dataset import content_keys

_SHEET_BLOCK = 10


def sheet_order(texts: Sequence[str]) -> Array:
    """The positions of texts in the order in which a sheet lists them: each ten, by their `content_keys`.

    That order marks the sheet as ours in any format, until someone sorts it.
    """
    return np.lexsort((content_keys(list(texts)), np.arange(len(texts)) // _SHEET_BLOCK))
