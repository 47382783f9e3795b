"""Why an item goes no further. The reasons' names are public: they stand in the ledger."""

from enum import StrEnum
from typing import Self

from pydantic import BaseModel, ConfigDict, Field


class Reason(StrEnum):
    """The built-in reasons. A user's part gives its own as plain text."""

    meaning: str

    def __new__(cls, name: str, meaning: str = "") -> Self:
        reason = str.__new__(cls, name)
        reason._value_, reason.meaning = name, meaning
        return reason

    def __repr__(self) -> str:
        return repr(self.value)

    # In the order of the steps, which the funnel follows.
    BAD_ROW = "bad_row", "the source row cannot be used"
    BAD_IMAGE = "bad_image", "an image is missing or cannot be decoded"
    MODEL_ERROR = "model_error", "a model gave no usable reply; the next run tries again"
    PART_ERROR = "part_error", "a part of your own raised an exception; the next run tries again"
    UNSUITABLE = (
        "unsuitable",
        "the row has no image or several, too many options, two like answers, or is a rotated copy",
    )
    HELD_OUT = "held_out", "the row belongs to its source's own test or validation split"
    DUPLICATE = "duplicate", "an earlier item has the same photo, question, options and edit"
    LEAKED_QUESTION = "leaked_question", "the question occurs in a protected set"
    LEAKED_PHOTO = "leaked_photo", "the photo occurs in a protected set"
    NO_QUESTION = "no_question", "the planner wrote no usable question for the bare photo"
    NO_OPTIONS = "no_options", "the item has no options and none could be made"
    UNUSABLE_OPTIONS = "unusable_options", "the options would lose their meaning in another order"
    UNSAFE_TEXT = "unsafe_text", "trainers would misread the question or an option"
    PLANNER_DECLINED = "planner_declined", "the planner sees no local edit that makes another option right"
    INVALID_PLAN = "invalid_plan", "the planner's reply is not a valid plan"
    WORLD_A_WRONG = "world_a_wrong", "a verifier does not clearly give the source's answer on the photo"
    EDITOR_DECLINED = "editor_declined", "the editor cannot make this edit well"
    BLANK_EDIT = "blank_edit", "the editor returned a blank image"
    NOTHING_CHANGED = "nothing_changed", "the edit changed nothing"
    WRONG_PLACE = "wrong_place", "the editor changed another place than the planned one"
    TOO_MUCH_CHANGED = "too_much_changed", "the edit changed more than the evidence"
    CUT_OFF = "cut_off", "the edit runs off the window that the editor was given"
    SMEARED = "smeared", "the edit wiped the region smooth, or filled it with one flat colour"
    HALF_DONE = "half_done", "the old evidence shows through the edit, or part of it is left"
    STAMPED = "stamped", "a corner stamp lies on the edit, or cannot be told from it"
    NO_FLIP = "no_flip", "the edit failed: a verifier still gives world A's answer"
    WRONG_FLIP = "flipped_to_another_option", "a verifier gives neither the old nor the intended answer"
    WEAK_FLIP = "weak_flip", "a verifier gives the intended answer, but not clearly"
    NOT_VISIBLE = "not_visible", "the new answer is only the best of bad options"
    STILL_TRUE = "old_answer_still_true", "world A's answer is true of world B too"
    UNFAITHFUL = "unfaithful", "the edit is not the one that was asked for"
    UNREALISTIC = "unrealistic", "the edit does not look like a photo"
    CAPTION = "caption", "the edit wrote text over the picture"
    LEAKED_EDIT = "leaked_edit", "world B occurs in a protected set"
    TOO_EASY = "too_easy", "the model of --hard-for is right in both worlds"
    QUOTA_FULL = "quota_full", "it was not needed: there are enough pairs of its category or direction"
    OVERLAPS_TEST = "overlaps_test", "the pair shares a photo or a question with the test split"
    REVIEWED_OUT = "rejected_in_review", "a person rejected the pair"


# An error says nothing about the item, where a rejection is a judgement of it.
ERRORS = frozenset({Reason.BAD_ROW, Reason.BAD_IMAGE, Reason.MODEL_ERROR, Reason.PART_ERROR})


def is_empty(value: object) -> bool:
    """For pydantic's `exclude_if`: a field that only users' own parts fill is not written where there are none."""
    return not value


class Stop(BaseModel):
    """Why one item, or one attempt at it, goes no further."""

    model_config = ConfigDict(frozen=True)

    reason: Reason | str = Field(union_mode="left_to_right")
    detail: str = ""
    part: str | None = Field(None, exclude_if=is_empty)  # the user's own part that it came from
    explanation: str | None = Field(None, exclude_if=is_empty)  # what that part says its reason means

    @property
    def is_error(self) -> bool:
        return self.reason in ERRORS

    @property
    def meaning(self) -> str:
        if isinstance(self.reason, Reason):
            return self.reason.meaning
        return f"{self.explanation} ({self.part})" if self.explanation else f"rejected by {self.part}"

    @property
    def summary(self) -> str:
        return f"{self.reason}: {self.detail or self.meaning}"
