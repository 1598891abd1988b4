"""Tell a class that is new in the target from a typo."""

from collections.abc import Collection, Mapping, Sequence

from termsift.core import progress
from termsift.core.arrays import Label
from termsift.core.errors import TermsiftError
from termsift.core.limits import MAX_CLASSES
from termsift.core.wording import counted
from termsift.data.dataset import Place
from termsift.data.labels import too_many_classes
from termsift.text.characters import normalise

_LISTED_CLASSES = 10
# In shorter labels, such as 好评 and 中评, one character is the whole meaning.
_SHORTEST_WITH_A_TYPO = 3
_SHORTEST_WITH_TWO = 8
# More new classes than this, with a text or two each, are remarks and not classes.
_FEW_NEW_CLASSES = 20


def find_new_classes(
    places: Mapping[Label, Sequence[Place]], classes: Sequence[Label], declared: Collection[Label]
) -> list[Label]:
    """The labels that are not among `classes`. `places` says, for messages, where each label stands.

    A doubtful one is refused unless the user has `declared` it.
    """
    unknown = sorted(places.keys() - set(classes), key=lambda label: (-len(places[label]), label))
    doubtful = [label for label in unknown if label not in declared]
    names = ", ".join(map(repr, classes[:_LISTED_CLASSES])) + ", ..." * (len(classes) > _LISTED_CLASSES)
    if len(classes) + len(unknown) > MAX_CLASSES:
        raise too_many_classes()
    if len(doubtful) > max(_FEW_NEW_CLASSES, sum(map(len, places.values())) ** 0.5):
        raise TermsiftError(
            f"{len(doubtful):,} of the target's labels are not classes of the source ({names}), such as "
            f"{doubtful[-1]!r} in {places[doubtful[-1]][0]}. Check that these are the right labels."
        )
    for at, label in enumerate(unknown):
        found = f"The label {label!r} in {places[label][0]}"
        if type(label) is not type(classes[0]):
            raise TermsiftError(f"{found} is not of the type of the source's classes ({names}). Convert it.")
        if label in doubtful and not str(label).strip("?？-—/. "):
            raise TermsiftError(f"{found} is not a class. Leave the label blank where you cannot tell.")
        others = [*classes, *unknown[:at]] if label in doubtful else []
        if meant := [other for other in others if looks_like(str(label), str(other))]:
            raise TermsiftError(
                f"{found} looks like a misspelling of {meant[0]!r}. Correct it, "
                "or name it in `new_classes=` if it is a class of its own."
            )
    if doubtful and len(unknown) == len(places):
        raise TermsiftError(
            f"No label of the target is a class of the source: {places[doubtful[0]][0]} has {doubtful[0]!r}. "
            f"Use the source's labels ({names}), or name the new classes in `new_classes=`."
        )
    for label in unknown:
        progress.warn(
            f"The source has no class {label!r}, so it is a new class, "
            f"learnt from {counted(len(places[label]), 'labelled text')}."
        )
    return unknown


def looks_like(label: str, known: str) -> bool:
    """Whether `label` is `known` mistyped or cut short.

    >>> [looks_like(label, "positive") for label in ("postive", "Psoitive.", "pos", "passive")]
    [True, True, True, False]
    >>> looks_like("中评", "好评"), looks_like("unsatisfied", "satisfied"), looks_like("tier 3", "tier 2")
    (False, False, False)
    """
    label, known = _bare(label), _bare(known)
    if label == known:
        return True
    if list(filter(str.isdigit, label)) != list(filter(str.isdigit, known)):
        return False
    if known.startswith(label):
        return True
    if len(known) < _SHORTEST_WITH_A_TYPO:
        return False
    # "un" and "in" make opposites, as do 不 and 非.
    is_prefixed = label.endswith(known) or known.endswith(label)
    if not (label + known).isascii() and (is_prefixed or len(known) < _SHORTEST_WITH_TWO // 2):
        return False
    return _within_edits(label, known, 2 if len(known) >= _SHORTEST_WITH_TWO and not is_prefixed else 1)


def _bare(label: str) -> str:
    """The label without case, spacing or a closing mark. Others tell "C++" from "C#" and "-1" from "1"."""
    folded = "".join(normalise(label).replace("_", " ").split())
    return folded.rstrip(".,;?!。、") or folded


def _within_edits(first: str, second: str, edits: int) -> bool:
    """Whether up to `edits` characters added, dropped, changed or swapped turn one string into the other."""
    same = next((at for at, (a, b) in enumerate(zip(first, second, strict=False)) if a != b), None)
    if same is None or not edits:
        return same is None and abs(len(first) - len(second)) <= edits
    first, second = first[same:], second[same:]
    rests = [(first[1:], second), (first, second[1:]), (first[1:], second[1:])]
    if first[:2] == second[1::-1]:
        rests.append((first[2:], second[2:]))
    return any(_within_edits(*rest, edits - 1) for rest in rests)
