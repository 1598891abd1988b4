"""The teacher: a pretrained sentence encoder, which only training uses."""

import math
import os
import re
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from termsift.core import progress
from termsift.core.arrays import Array
from termsift.core.errors import TermsiftError
from termsift.core.threads import thread_count
from termsift.core.wording import counted
from termsift.data.dataset import Dataset
from termsift.data.sampling import sample_texts

# all-MiniLM-L6-v2 is twice as quick, and as good on intents, but it hardly tells praise from blame.
ENGLISH = "intfloat/e5-small-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# Of one dataset, this many texts are encoded at most. More take long, and teach little more.
MAX_ENCODED = 30_000

# The start of a text says most of it, and an encoder's time grows faster than the length.
_MAX_TOKENS = 160
_MAX_CHARACTERS = 2000
_BATCH = 64
_SECONDS_TO_ESTIMATE = 3
# Families of encoders that were trained with a prefix, but whose files do not name it.
_PREFIXES = {r"\be5\b": "query: ", r"\bnomic-embed-text\b": "classification: "}
# Words that are common in English and in no other language, and their least share of an English text.
_ENGLISH_WORDS = frozenset(
    {"the", "and", "you", "it", "is", "my", "this", "that", "with", "not", "how", "what", "of", "for", "have"}
)
_ENGLISH_SHARE = 0.06
_SAMPLED_TEXTS = 2000


class Teacher:
    """Gives each text a unit vector, and holds those in memory so that none is encoded twice.

    `encoder` is any object with `encode(texts)`.
    """

    def __init__(self, encoder: Any, name: str) -> None:
        self.name, self._encoder = name, encoder
        self.tokenizer: Any = getattr(encoder, "tokenizer", None)
        self._vectors: dict[str, Array] = {}

    def encode(self, texts: list[str], stage: str = "Encoding texts") -> Array:
        """A unit vector for each text, shape (n_texts, n_dimensions), as float32."""
        new = sorted(set(texts) - self._vectors.keys(), key=lambda text: (len(text), text))
        # Texts of one length need no padding. In a shuffled order, the first batches tell the time of all.
        starts = np.random.default_rng(0).permutation(np.arange(0, len(new), _BATCH)).tolist()
        began, done, is_estimated = time.monotonic(), 0, False
        for start in starts:
            progress.advance(stage, done, len(new))
            batch = new[start : start + _BATCH]
            self._vectors.update(zip(batch, self.unit_vectors(batch), strict=True))
            done, spent = done + len(batch), time.monotonic() - began
            if not is_estimated and spent > _SECONDS_TO_ESTIMATE and 2 * done < len(new):
                progress.note(f"{stage}: {len(new):,} will take about {_duration(spent * len(new) / done)}.")
                is_estimated = True
        width = len(next(iter(self._vectors.values()), ()))
        return np.array([self._vectors[text] for text in texts], np.float32).reshape(len(texts), width)

    @cached_property
    def common_words(self) -> list[str]:
        """The whole words of the encoder's tokenizer, commonest first. Empty if it shows no tokenizer."""
        numbers: dict[str, int] = self.tokenizer.get_vocab() if hasattr(self.tokenizer, "get_vocab") else {}
        tokens = sorted(numbers, key=numbers.__getitem__)
        # WordPiece marks the pieces that go on with a word, and other tokenizers those that start one.
        marks = Counter(token[0] for token in tokens if token[:1] in ("▁", "Ġ"))
        mark = "".join(mark for mark, count in marks.most_common(1) if count > len(tokens) / 10)
        words = (
            token.removeprefix(mark) for token in tokens if token.startswith(mark) or not token.isascii()
        )
        return list(dict.fromkeys(word for word in words if word.isalpha() and len(word) > 1))

    def unit_vectors(self, texts: list[str]) -> Array:
        """`encode` for one batch, whose vectors are not kept."""
        starts = [text[:_MAX_CHARACTERS].encode(errors="replace").decode() for text in texts]
        given = self._encoder.encode(starts)
        try:
            vectors = np.array(given, np.float32)
        except (TypeError, ValueError):
            vectors = np.empty(0, np.float32)
        known = next(iter(self._vectors.values()), None)
        width = vectors.shape[-1:] if known is None else known.shape
        if vectors.shape != (len(texts), *width) or vectors.ndim != 2 or not vectors.size:
            raise TermsiftError(
                f"The teacher {self.name} must give one row of numbers for each text, all of one length. "
                f"For {counted(len(texts), 'text')} it gave a {type(given).__name__}"
                + (f" of shape {vectors.shape}." if vectors.size else ".")
            )
        if not np.isfinite(vectors).all():
            raise TermsiftError(f"The teacher {self.name} gave a vector that is not finite. Choose another.")
        return unit_rows(vectors)


def open_teacher(teacher: Any, dataset: Dataset, n_jobs: int | None) -> Teacher | None:
    """The teacher that the setting names, tried so that it fails early. The dataset's texts settle `auto`."""
    if teacher is None:
        return None
    if isinstance(teacher, str | os.PathLike):
        name = os.fspath(teacher)
        if name == "auto":
            name = ENGLISH if is_english(_sample_of(dataset)) else MULTILINGUAL
            progress.note(f"The teacher for these texts is {name}.")
        opened = Teacher(_SentenceEncoder(name, n_jobs), name)
    elif callable(getattr(teacher, "encode", None)):
        opened = Teacher(teacher, type(teacher).__name__)
    else:
        raise TermsiftError(
            f"`teacher=` is 'auto', a name, a folder, or an object with encode(texts); got {teacher!r}."
        )
    opened.encode(["One text.", "Another, to try the teacher on."], "Trying the teacher")
    return opened


def _sample_of(dataset: Dataset) -> list[str]:
    """Some of the texts, chosen by their content so that the order of the rows plays no part."""
    with progress.silenced():
        return sample_texts(dataset, _SAMPLED_TEXTS).texts


def is_english(texts: Iterable[str]) -> bool:
    """Whether an encoder of English alone will do.

    >>> is_english(["Where is my card?"]), is_english(["Wo ist meine Karte?"]), is_english(["the 卡在哪里"])
    (True, False, False)
    """
    sample = " ".join(text[:_MAX_CHARACTERS] for text in texts).lower()
    words = re.findall(r"[a-z]+|[^\W\d_]", sample)
    n_foreign = sum(not word.isascii() for word in words)
    return sum(word in _ENGLISH_WORDS for word in words) > _ENGLISH_SHARE * len(words) > n_foreign


def is_able(by_vectors: float, by_terms: float, n_classes: int, share: float) -> bool:
    """Whether the held-out macro-F1 of vectors comes this `share` of the way from chance to that of terms."""
    return by_vectors - 1 / n_classes >= share * (by_terms - 1 / n_classes)


def unit_rows(vectors: Array) -> Array:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30)


def prefix_for(names: str, prompts: dict[str, str]) -> str | None:
    """What an encoder expects before a text to classify. None leaves that to its own files.

    >>> prefix_for("e5-small-v2", {}), prefix_for("another", {"Classification": "classify: "})
    ('query: ', 'classify: ')
    """
    named = (prompt for task, prompt in prompts.items() if task.lower() == "classification")
    known = (prefix for family, prefix in _PREFIXES.items() if re.search(family, names.lower()))
    return next(named, next(known, None))


def _names_of(name: str) -> str:
    """What an encoder is called: by the user, and in a folder by its model card, which outlasts renaming."""
    from huggingface_hub import metadata_load

    card: dict[str, Any] = {}
    with suppress(Exception):  # A card is optional, and YAML has errors of its own.
        card = metadata_load(Path(name, "README.md")) or {}
    indexed = [entry.get("name") for entry in card.get("model-index") or ()]
    return f"{Path(name).name} {card.get('base_model')} {indexed}"


class _SentenceEncoder:
    """A model of sentence-transformers, on a GPU if there is one."""

    def __init__(self, name: str, n_jobs: int | None) -> None:
        if not find_spec("sentence_transformers"):
            raise TermsiftError(
                "A teacher by name needs sentence-transformers, from the extra 'teacher'. "
                'In termsift\'s folder, run: pip install ".[teacher]"'
            )
        if not name.strip():
            raise TermsiftError("`teacher=` is empty. Give 'auto', a name or a folder.")
        progress.advance("Loading the teacher", 0)
        from sentence_transformers import SentenceTransformer
        from transformers.utils.logging import disable_progress_bar

        disable_progress_bar()
        try:
            model = SentenceTransformer(name, trust_remote_code=False)
        except Exception as error:  # The hub, its HTTP client and each file format have errors of their own.
            cause = str(error).strip().partition("\n")[0]
            raise TermsiftError(
                f"Cannot load the teacher {name!r}. Check the name and the network, or give a folder that "
                f"holds the encoder. The cause: {cause}"
            ) from error
        # A static encoder has no limit to set, and its time grows only with the length.
        if _MAX_TOKENS < (model.max_seq_length or 0) < math.inf:
            model.max_seq_length = _MAX_TOKENS
        self._model, self._threads = model, thread_count(n_jobs)
        self._prefix = prefix_for(_names_of(name), model.prompts)
        self.tokenizer = model.tokenizer

    def encode(self, texts: list[str]) -> Array:
        import torch

        usual = torch.get_num_threads()
        torch.set_num_threads(min(self._threads, usual))
        try:
            return self._model.encode(texts, prompt=self._prefix, batch_size=_BATCH, show_progress_bar=False)
        finally:
            torch.set_num_threads(usual)


def _duration(seconds: float) -> str:
    return counted(round(seconds / 60), "minute") if seconds > 90 else counted(round(seconds, -1), "second")
