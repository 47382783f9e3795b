"""The rules of a single row of a release, ours or the published one."""

import re
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue, model_validator

from crossworld.imaging.geometry import Box
from crossworld.records import LETTERS, Category

Letter = Annotated[str, Field(pattern=f"^[{LETTERS}]$")]
Name = Annotated[str, Field(min_length=1)] | Annotated[int, Field(gt=0)]


class Strict(BaseModel):
    model_config = ConfigDict(strict=True)


def _check_options(text: str, *answers: str | None) -> None:
    """Check that CWAD finds the options in a prompt, and that the answers are among them."""
    found = "".join(re.findall(r"(?<!\w)([A-E])\.\s", text.partition("Answer with the option")[0]))
    if len(found) < 2 or found != LETTERS[: len(found)] or re.search(r"\nF\.\s", text):
        raise ValueError(f"its options must be 2 to 5, lettered from A on, but the text has {list(found)}")
    for answer in filter(None, answers):
        if answer not in found:
            raise ValueError(f"the answer {answer} is not one of its {len(found)} options")


class Turn(Strict):
    role: Literal["user"]
    content: str


class Picture(Strict):
    image: str


class Reward(Strict):
    style: Literal["rule"]
    ground_truth: Letter


class ExtraInfo(Strict):
    psr_ordinal: int | None = None
    world_b_answer: Letter | None = None
    category: Category | None = None
    source_id: str | int | None = None
    question_by: JsonValue = None  # a source's own field of this name may hold anything


class TrainRow(Strict):
    data_source: str
    ability: str
    prompt: tuple[Turn]
    images: tuple[Picture]
    teacher_images: tuple[Picture]
    reward_model: Reward
    extra_info: ExtraInfo

    @property
    def query(self) -> str:
        return self.prompt[0].content.removeprefix("<image>\n")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.query == self.prompt[0].content or "<image>" in self.query:
            raise ValueError("its prompt must hold exactly one <image>, alone on the first line")
        _check_options(self.query, self.reward_model.ground_truth, self.extra_info.world_b_answer)
        if self.reward_model.ground_truth == self.extra_info.world_b_answer:
            raise ValueError("both worlds have the same answer")
        return self


class TestRow(Strict):
    question_id: Name | None = None  # the published release has none
    pair_id: Name
    member: Literal["A", "B"]
    images: tuple[str]
    query: str
    response: Letter
    category: Category
    world_a_resolution: str
    source_idx: int | None = None
    source_id: str | int | None = None
    question_by: JsonValue = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        _check_options(self.query, self.response)
        return self


class QcRow(Strict):
    idx: int
    chosen_option: Letter
    region: Box | None = None
