"""Labellers and their labels, and the rule that gives a text one label from all the decisions about it."""

from collections import Counter
from collections.abc import Collection, Iterable
from itertools import combinations
from typing import Any, Literal, NamedTuple

from termsift.core.arrays import Label
from termsift.data.provenance import Origin
from termsift.data.tags import classes_in

# The outcomes of the decisions that give a label. A "partial" one judges only some tags. A "settled" one, or
# settlement, is an adjudication: a person's ruling on a disagreement.
LABELLING_OUTCOMES = ("labelled", "partial", "settled")


class Labeller(NamedTuple):
    """Who decides. All files share one vote with the person who has given no name."""

    kind: Literal["person", "file", "model"] = "person"
    name: str = ""
    run: str = ""  # for a language model, the number of its run

    @property
    def voter(self) -> str:
        """The name under which a person's or a file's labels are counted. Each name has one vote."""
        return self.name if self.kind == "person" else ""

    def __str__(self) -> str:
        kind = "model-labelled" if self.kind == "model" else self.kind
        return f"{kind}: {self.name}" if self.name else kind


class Annotation(NamedTuple):
    """A text's label, and who gave it."""

    label: Any = None  # a class, or a sorted tuple of tags; None is no label
    unknown_tags: frozenset[Label] = frozenset()
    labeller: Labeller | None = None
    is_partial: bool = False  # whether single tags were judged, and nobody has labelled the text as a whole

    @property
    def classes(self) -> tuple[Label, ...]:
        return classes_in(self.label)

    @property
    def shown_label(self) -> Any:
        """The label that users see. A text that is only known to lack some tags has none yet."""
        return None if self.is_partial and not self.label else self.label

    @property
    def origin(self) -> Origin:
        return Origin.LANGUAGE_MODEL if self.labeller and self.labeller.kind == "model" else Origin.PERSON

    @property
    def is_by_person(self) -> bool:
        return self.labeller is not None and self.origin == Origin.PERSON

    def differs_from(self, other: "Annotation") -> bool:
        """Whether the two give other classes, or other answers for a tag that both have judged."""
        differing = set(self.classes) ^ set(other.classes)
        return bool(differing - self.unknown_tags - other.unknown_tags)


class Vote(NamedTuple):
    """An annotation, with the decision that gave it."""

    annotation: Annotation
    decision: int  # its id in the store
    at: str = ""  # when it was first given, which a merge of stores keeps
    is_imported: bool = False


class TextLabels:
    """The labels that one text has from its labellers. `record` takes its decisions, oldest first.

    A settlement comes first, then the majority of people, with a tie going to the latest, and then a language
    model's label.
    """

    __slots__ = ("from_model", "settlement", "votes")

    def __init__(self) -> None:
        self.votes: dict[str, Vote] = {}  # by voter
        self.settlement: Vote | None = None
        self.from_model: Vote | None = None

    def record(self, labeller: Labeller, outcome: str, vote: Vote) -> None:
        """Apply a decision. A `vote` whose label is None takes the earlier one back."""
        given = None if vote.annotation.label is None else vote
        if labeller.kind == "model":
            has_whole_label = any(not one.annotation.is_partial for one in self.votes.values())
            if self.settlement is None and not has_whole_label:
                self.from_model = given
            return

        if outcome != "partial":
            # A person has judged the whole text, which leaves nothing for a language model to answer.
            self.from_model = None
            if outcome == "settled" or self._revises_settlement(labeller, vote):
                self.settlement = given
        if outcome != "settled":
            self.votes.pop(labeller.voter, None)
            if given:
                self.votes[labeller.voter] = given

    def result(self) -> Vote | None:
        """The text's label."""
        if self.settlement:
            return self.settlement
        if not self.votes:
            return self.from_model
        if len(self.votes) == 1 and not self.from_model:
            return next(iter(self.votes.values()))
        latest_first = sorted(self.votes.values(), key=lambda vote: (vote.at, vote.decision), reverse=True)
        if isinstance(latest_first[0].annotation.label, tuple):
            return _majority_tags(latest_first, self.from_model)
        return _majority_class(latest_first)

    @property
    def is_simple(self) -> bool:
        """Whether there is one label at most, so that `result` says all that is known."""
        return self.settlement is None and len(self.votes) + (self.from_model is not None) <= 1

    @property
    def is_disputed(self) -> bool:
        """Whether two people differ and there is no settlement, or a later vote contradicts it."""
        if settlement := self.settlement:
            later = (vote.annotation for vote in self.votes.values() if vote.at > settlement.at)
            return any(map(settlement.annotation.differs_from, later))
        annotations = (vote.annotation for vote in self.votes.values())
        return any(one.differs_from(other) for one, other in combinations(annotations, 2))

    def _revises_settlement(self, labeller: Labeller, vote: Vote) -> bool:
        """Whether this is a later label by the person who made the settlement."""
        if self.settlement is None or vote.at < self.settlement.at:
            return False
        settler = self.settlement.annotation.labeller
        return settler is not None and settler.voter == labeller.voter


def _majority_class(latest_first: list[Vote]) -> Vote:
    winner = _commonest(vote.annotation.label for vote in latest_first)
    return next(vote for vote in latest_first if vote.annotation.label == winner)


def _majority_tags(latest_first: list[Vote], from_model: Vote | None) -> Vote:
    """Each tag by the majority of those who judged it. A language model answers for any that nobody did."""
    annotations = [vote.annotation for vote in latest_first]
    mentioned = {tag for one in annotations for tag in one.classes}
    tags = {tag for tag in mentioned if _commonest(_answers_for(tag, annotations))}
    unknown = frozenset.intersection(*(one.unknown_tags for one in annotations))
    if from_model:
        # People have judged only single tags, so the label as a whole is still the language model's.
        guessed = from_model.annotation
        tags |= unknown.intersection(guessed.classes)
        annotation = guessed._replace(label=tuple(sorted(tags)), unknown_tags=unknown & guessed.unknown_tags)
        return latest_first[0]._replace(annotation=annotation)
    label = tuple(sorted(tags))
    source = next((vote for vote in latest_first if vote.annotation.label == label), latest_first[0])
    is_partial = all(one.is_partial for one in annotations)
    return source._replace(annotation=Annotation(label, unknown, source.annotation.labeller, is_partial))


def _answers_for(tag: Label, annotations: Collection[Annotation]) -> list[bool]:
    return [tag in one.classes for one in annotations if tag not in one.unknown_tags]


def _commonest(values: Iterable[Any]) -> Any:
    """The commonest value, and the first of them in a tie."""
    return Counter(values).most_common(1)[0][0]
