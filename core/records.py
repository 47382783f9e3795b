"""What is known about an item on its way from the source to the release."""

import math
from enum import StrEnum
from functools import cached_property, lru_cache, reduce
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    PlainSerializer,
    PlainValidator,
    computed_field,
    model_validator,
)

from crossworld.categories import Category, Direction
from crossworld.imaging.geometry import Box, Size
from crossworld.reasons import Reason, Stop, is_empty
from crossworld.run.store import Blob
from crossworld.system.files import key_of
from crossworld.text.keys import question_key

LETTERS = "ABCDE"
# Making its paths would be half of the time that it takes to read a case.
_path = lru_cache(maxsize=4096)(Path)
FastPath = Annotated[Path, PlainValidator(lambda text: _path(str(text))), PlainSerializer(str, when_used="json")]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, ser_json_bytes="base64", val_json_bytes="base64")


class EditKind(StrEnum):
    """What an edit does to the photo. It decides which pixel gates apply."""

    ADD = "add"
    REMOVE = "remove"
    REPLACE = "replace"
    RECOLOUR = "recolour"
    RESHAPE = "reshape"
    MOVE = "move"
    TEXT = "text"
    SCENE = "scene"


class Aim(Record):
    """The kind of pair that an item is to give."""

    category: Category
    direction: Direction | None = None
    declined: tuple[Category, ...] = ()  # those in which the planner found no question for this bare photo


class Item(Record):
    """A source row, whatever its format. Answers are the option's text, never a letter.

    A bare photo has an empty question and answer, until the planner has written them.
    """

    image: FastPath
    question: str
    bare_question: str | None = None  # where `question` opens with a hint
    choices: tuple[str, ...] | None = None
    answer: str
    edited_image: FastPath | None = None
    edited_answer: str | None = None  # with no `edited_image`, the answer that the edit must make right
    instruction: str | None = None
    category: Category | None = Field(None, exclude_if=is_empty)
    # What is to change, each as x0, y0, x1, y1: in the pixels of the image file, or all in fractions of it.
    regions: tuple[tuple[float, float, float, float], ...] = Field((), exclude_if=is_empty)
    written_by: str | None = Field(None, exclude_if=is_empty)  # the model that wrote the question for a bare photo
    data_source: str
    ability: str = "visual_question_answering"
    extra_info: dict[str, Any] = Field(default_factory=dict)
    private_info: dict[str, Any] = Field({}, exclude_if=is_empty)  # a plain row's `extra_info`, which does not ship

    @property
    def without_hint(self) -> str:
        return self.bare_question or self.question

    @property
    def is_bare(self) -> bool:
        """Whether its row had no question."""
        return bool(self.written_by or not self.question)

    @property
    def as_read(self) -> "Item":
        """The item without the texts that a model wrote for it."""
        unwritten = {"question": "", "answer": "", "choices": None, "written_by": None}
        return self.model_copy(update=unwritten) if self.written_by else self


class Recolouring(Record):
    """What the recolouring editor needs beside the region."""

    old: str
    new: str
    boxes: tuple[Box, ...]  # in the photo's pixels, one for each thing
    detected: bool  # whether a box holds a detected object, or only a patch of the old colour
    is_worn: bool = False
    spared: tuple[Box, ...] = ()  # around people and objects that must stay as they are


class Plan(Record):
    target: str  # the option that is to be right in world B
    instruction: str
    category: Category
    kind: EditKind | None = None  # none where a supplied edit's row does not tell, and in plans of version 0.2.0
    regions: tuple[Box, ...] = ()  # all that is to change, in the photo's pixels; unknown for a supplied edit
    description: str | None = None  # of what the regions are to show, for an editor that follows no instruction
    recolouring: Recolouring | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_version_0_2(cls, fields: Any) -> Any:
        """Read a plan of version 0.2.0, which has one `region` and no kind. A colour question meant a recolouring."""
        if not isinstance(fields, dict) or "regions" in fields or "kind" in fields:
            return fields
        kind = EditKind.RECOLOUR if fields.get("category") == Category.COLOR else None
        return fields | {"kind": kind, "regions": [fields["region"]] if fields.get("region") else []}

    @computed_field  # type: ignore[prop-decorator]
    @property
    def region(self) -> Box | None:
        """The box around all regions."""
        return reduce(Box.join, self.regions) if self.regions else None


class Change(Record):
    """What compose measured. Shares are of the photo's area."""

    region: Box  # the JPEG blocks of the canvas in which the worlds differ
    changed: float  # what the edit plainly changed
    pasted: float = 0  # that, with the margin out to the seam
    stray: float  # changed by the editor elsewhere, and left out
    overreach: float  # the share of the change that lies well outside the planned regions
    misplaced: bool = False  # nothing changed in the planned regions, and what changed elsewhere was pasted
    seam: float = 0  # how far the two pictures disagree along the seam; under 1 it cannot be seen
    detail: float = 1  # the change's fine detail, against that of like colours around it
    own_detail: float = 1  # and against that of what it replaced
    crisp_outline: float = 0  # the share of its border that is a sharp edge
    flat: float = 0  # the share of it that is one even colour
    edges_lost: float = 0  # the share of the photo's edges that it wiped out
    see_through: float = 0  # the share of the old edges that show through it
    outline_left: float = 0  # the share of the old thing's outline that still shows
    left_over: float = 0  # the adjoining area that keeps the old colour, against the area that changed
    cut_off: bool = False  # the change runs into an edge of the window, so part of it is missing
    stamped: bool = False  # a corner stamp lies inside the change, so it could not be left out
    stamp_left_out: bool = False
    zoomed_out: bool = False  # the editor shrank the photo and made up new surroundings
    shift: float = 0  # pixels
    zoom: float = 1
    tint: float = 0  # CIELAB distance
    softening: float = 0  # the blur, in pixels, that brought the patch to the photo's sharpness


class Belief(Record):
    """One verifier's raw answer to one question: a probability per option for each order it was asked in."""

    options: tuple[str, ...]
    orders: tuple[tuple[float, ...], ...]
    votes: bool = False  # the server gave a letter per order, and no probabilities

    @cached_property
    def chances(self) -> dict[str, float]:
        """Each option's probability: the geometric mean over the orders, in which a liking for a letter cancels out."""
        weights = []
        for by_order in zip(*self.orders, strict=True):
            if self.votes:
                weights.append(sum(by_order))
            else:
                weights.append(math.prod([chance or 1e-6 for chance in by_order]) ** (1 / len(by_order)))
        total = sum(weights)
        return {option: weight / total for option, weight in zip(self.options, weights, strict=True)}

    @property
    def choice(self) -> str:
        chances = self.chances
        return max(chances, key=chances.__getitem__)

    def lead(self, option: str) -> float:
        """By how much `option` is ahead of its best rival; negative if it is behind."""
        return self.chances[option] - max(chance for rival, chance in self.chances.items() if rival != option)

    def odds(self, option: str, rival: str) -> float:
        chances = self.chances
        return (chances[option] + 1e-6) / (chances[rival] + 1e-6)

    def discounting(self, option: str, factor: float) -> "Belief":
        """This belief with a lean towards `option` taken out."""
        weights = [chance / factor if name == option else chance for name, chance in self.chances.items()]
        return Belief(options=self.options, orders=(tuple(weights),))

    def confirms(self, option: str, margin: float) -> bool:
        """Whether `option` leads by the margin. Votes carry no margin, so then every order must agree."""
        lead = self.lead(option)
        return lead == 1 if self.votes else lead > 0 and lead >= margin


Scores = dict[str, dict[str, Belief]]  # by verifier, then by check


class StudentAnswers(Record):
    """What the model of `--hard-for` believes of a pair's two worlds."""

    model: str
    on_a: Belief
    on_b: Belief
    is_right: bool  # in both worlds


class Attempt(BaseModel):
    number: int
    seed: int
    plan: Plan | None = None
    window: Box | None = None  # the part of the photo that the editor saw
    edit: Blob | None = None
    world_b: Blob | None = None
    change: Change | None = None
    crop: Blob | None = None  # of world B, for the closer look
    scores: Scores = {}
    stop: Stop | None = None
    dropped: bool = False  # its images were deleted to save space

    @property
    def images(self) -> list[Blob]:
        return [name for name in (self.edit, self.world_b, self.crop) if name]


class Wording(Record):
    """The texts of a pair, spelt as a reviewer saw them."""

    question: str
    answer: str
    target: str


class Case(BaseModel):
    """A source item and all that happened to it: one line of the ledger."""

    id: str
    number: int  # counts the run's items from 1, in the order they were first read; its pair has this number
    variant: int = Field(1, exclude_if=lambda variant: variant == 1)  # an item's further pairs have lines of their own
    origin: str  # file and row
    source: FastPath | None = None
    has_own_id: bool = False  # its id came with the row, and does more than count the rows
    item: Item | None = None  # absent when the row could not be read
    photo: str | None = None  # hash of the image file
    supplied: str | None = None  # hash of the edited image that the row brought
    size: Size | None = None  # of the photo as it is edited: its own size, or less if that is over the canvas
    world_a: Blob | None = None
    is_native: bool = False  # world A is at its own size, not on the canvas
    ignores_profile: bool = False  # world A was stored before colour profiles were applied, and B must match it
    # A version before 0.7.0 laid world A and stored its results for the whole canvas, so models still get that.
    is_shown_padded: bool = Field(False, exclude_if=is_empty)
    aim: Aim | None = Field(None, exclude_if=is_empty)  # from a quota, or for a bare photo
    # Of a bare photo: the questions that were written for it and given up, each with the reason.
    dropped_questions: tuple[tuple[str, Stop], ...] = Field((), exclude_if=is_empty)
    seconds_of_dropped: dict[str, float] = Field({}, exclude_if=is_empty)  # their part of `seconds_by_step`
    first_plan: Plan | None = Field(None, exclude_if=is_empty)  # while it is worked on: one that came with the question
    regions: tuple[Box, ...] = Field((), exclude_if=is_empty)  # its row's, in the pixels of the photo as it is edited
    options: tuple[str, ...] = ()  # shuffled by the seed
    taken: tuple[str, ...] = Field((), exclude_if=is_empty)  # world B's answers in the item's earlier variants
    scores: Scores = {}  # on world A
    shown_size: Size | None = Field(None, exclude_if=is_empty)  # of the photo, as the verifiers saw it last
    attempts: list[Attempt] = []
    stop: Stop | None = None
    verified: bool = False
    split: Literal["train", "test"] | None = None
    # Of its options in the test split, whose letters are balanced. It stays while a review keeps the pair out.
    test_order: tuple[str, ...] | None = None
    returns_to_train: bool = False  # a review keeps it out, and it was never in test nor tied to it
    is_outdated: bool = False  # a test pair whose row has been corrected since
    rejected_as: Wording | None = None  # where a review rejected its pair under another spelling
    is_newcomer: bool = False  # while it is worked on: it came after the run's test split was drawn
    filter_scores: dict[str, dict[str, JsonValue]] = Field({}, exclude_if=is_empty)  # from the user's own filters
    # What one of those filters has against a test pair, which stays until the split is drawn anew.
    objection: Stop | None = Field(None, exclude_if=is_empty)
    student: StudentAnswers | None = Field(None, exclude_if=is_empty)
    seconds: float = 0  # what its stored results took when they were made
    seconds_by_step: dict[str, float] = Field({}, exclude_if=is_empty)  # the same; empty up to version 0.5.0

    @computed_field  # type: ignore[prop-decorator]
    @property
    def outcome(self) -> Literal["kept", "rejected", "error", "open"]:
        if self.stop:
            return "error" if self.stop.is_error else "rejected"
        return "kept" if self.verified else "open"

    @computed_field  # type: ignore[prop-decorator]
    @property
    def reason(self) -> Reason | str | None:
        return self.stop.reason if self.stop else None

    @cached_property
    def item_key(self) -> str:
        """Equal for two items that would make the same pair, wherever they stand and whatever their ids."""
        item = self.task.as_read
        texts = question_key(item.question), sorted(item.choices or ()), item.answer, item.edited_answer
        steering = item.instruction, item.regions, item.category if item.is_bare else None
        if any(steering) and not self.supplied:
            return key_of(self.photo, self.supplied, texts, steering)
        return key_of(self.photo, self.supplied, texts)

    @property
    def content(self) -> str:
        """What a pair is known by, from one command to the next."""
        return self.item_key if self.variant == 1 else f"{self.item_key} {self.variant}"

    @property
    def gist(self) -> str:
        """Equal for two items that differ only in their options, or in the case, spacing and punctuation of a text."""
        item = self.task
        texts = item.question, item.answer, item.edited_answer or ""
        return key_of(self.photo, self.supplied, [question_key(text) for text in texts])

    @property
    def attempt(self) -> Attempt:
        return self.attempts[-1]

    @property
    def task(self) -> Item:
        assert self.item, "a row that could not be read reaches no step"
        return self.item

    @property
    def letters(self) -> tuple[str, str]:
        """The right letters in world A and world B."""
        options = self.shipped_options
        return LETTERS[options.index(self.task.answer)], LETTERS[options.index(self.plan.target)]

    @property
    def shipped_options(self) -> tuple[str, ...]:
        return self.test_order or self.options

    @property
    def is_pair(self) -> bool:
        """Whether it is kept, or would be under another split or review."""
        return self.verified and self.reason in (None, Reason.OVERLAPS_TEST, Reason.REVIEWED_OUT, Reason.DUPLICATE)

    @property
    def is_filtered_out(self) -> bool:
        """Whether only `--hard-for` or a filter of the user's own keeps it from being a pair."""
        return bool(self.verified and self.stop and self.stop.part)

    @property
    def was_not_needed(self) -> bool:
        """Whether a quota left it without an edit."""
        return self.reason is Reason.QUOTA_FULL and not self.verified

    @property
    def is_reviewable(self) -> bool:
        """Whether it is kept, or only a review keeps it out."""
        return self.verified and self.reason in (None, Reason.REVIEWED_OUT)

    @property
    def shown(self) -> Attempt | None:
        """The last attempt whose world B is at hand."""
        return next((one for one in reversed(self.attempts) if one.world_b and not one.dropped), None)

    @property
    def wording(self) -> Wording:
        """The shown pair's texts. A rejected one keeps the spelling that it was rejected under, and so its key."""
        shown, earlier = self.shown, self.rejected_as
        assert shown and shown.plan
        if earlier and question_key(earlier.target) == question_key(shown.plan.target):
            return earlier
        return Wording(question=self.task.question, answer=self.task.answer, target=shown.plan.target)

    @property
    def flip(self) -> str:
        """Equal for two pairs that make the same change to the same item, as a steered row's and a plain one's may."""
        item = self.task
        texts = question_key(item.question), sorted(self.options), item.answer, self.plan.target, item.instruction
        return key_of(self.photo, self.supplied, texts, item.regions)

    @property
    def pair_key(self) -> str:
        """What a review is tied to: the pictures, the question and both answers. Stored reviews depend on it."""
        shown, texts = self.shown, self.wording
        assert shown
        return key_of(self.photo, shown.world_b, texts.question, texts.answer, texts.target)

    @property
    def plan(self) -> Plan:
        assert self.attempt.plan, "an attempt with no plan reaches no later step"
        return self.attempt.plan
