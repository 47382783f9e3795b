"""A kept case as the rows of a release."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

from crossworld.records import LETTERS, Case, Scores
from crossworld.release.making import Making, MakingCount
from crossworld.system.files import without_folders
from crossworld.text.answers import query

Json = dict[str, Any]

NO_SEED = -1  # not null: Arrow takes a column's type from its first rows


def image_names(case: Case) -> tuple[str, str]:
    return f"{case.split}/idx{case.number}_original.jpg", f"{case.split}/idx{case.number}_edited.jpg"


def shape_of(value: object) -> object:
    """A value's keys and types, which Arrow needs to be the same in every row."""
    if isinstance(value, dict):
        return tuple(sorted((key, shape_of(inner)) for key, inner in value.items()))
    return frozenset(map(shape_of, value)) if isinstance(value, list) else type(value).__name__


class Columns:
    """Learns from all pairs which columns the rows need, since every row must have the same."""

    def __init__(self) -> None:
        self._making = MakingCount()
        self._shapes: dict[str, Counter[object]] = defaultdict(Counter)
        self._in_train = 0

    def add(self, case: Case) -> None:
        if case.outcome != "kept":
            return
        self._making.add(case)
        if case.split == "train":
            self._in_train += 1
            for name, value in case.task.extra_info.items():
                self._shapes[name][shape_of(value)] += 1

    @property
    def making(self) -> Making | None:
        return self._making.result()

    @property
    def carried(self) -> dict[str, bool]:
        """The sources' own `extra_info` fields, each with whether it has one shape in all rows of train."""
        return {name: list(self._shapes[name].values()) == [self._in_train] for name in sorted(self._shapes)}


def train_row(case: Case, carried: dict[str, bool], making: Making | None) -> Json:
    item, (world_a, world_b), (letter_a, letter_b) = case.task, image_names(case), case.letters
    theirs = {
        name: item.extra_info[name] if even else _as_text(item.extra_info.get(name)) for name, even in carried.items()
    }
    ours = {
        "psr_ordinal": case.number,
        "task_family": "mcq",
        "source_id": without_folders(case.id),
        "world_b_answer": letter_b,
        "category": case.plan.category,
    }
    return {
        "data_source": item.data_source,
        "ability": item.ability,
        "prompt": [{"role": "user", "content": f"<image>\n{query(item.question, case.shipped_options)}"}],
        "images": [{"image": world_a}],
        "teacher_images": [{"image": world_b}],
        "reward_model": {"style": "rule", "ground_truth": letter_a},
        "extra_info": theirs | ours | _question_by(case, making),
    }


def test_rows(case: Case, making: Making | None) -> list[Json]:
    return [
        {
            "question_id": f"p{case.number}_{member}",
            "pair_id": f"p{case.number}",
            "member": member,
            "images": [image],
            "query": query(case.task.question, case.shipped_options),
            "response": letter,
            "category": case.plan.category,
            "world_a_resolution": "native" if case.is_native else "matched",
            "source_idx": case.number,
            "source_id": without_folders(case.id),
            **_question_by(case, making),
        }
        for member, image, letter in zip("AB", image_names(case), case.letters, strict=True)
    ]


def qc_row(case: Case, is_seeded: bool, making: Making | None) -> Json:
    """World B's answer for CWAD, and the pair's trace."""
    attempt = case.attempt
    assert attempt.change
    row = {
        "idx": case.number,
        "chosen_option": case.letters[1],
        "split": case.split,
        "source_id": without_folders(case.id),
        "source_row": case.origin,
        "instruction": case.plan.instruction,
        "supplied_edit": bool(case.supplied),
        "attempt": attempt.number,
        "seed": attempt.seed if is_seeded and not case.supplied else NO_SEED,
        "region": attempt.change.region,
        "scores": [*_scores("A", case.scores), *_scores("B", attempt.scores)],
        **_question_by(case, making),
    }
    if making and making.variants:
        row["variant"] = case.variant
    if making and making.hard_for:
        row["hard_for"] = _student(case)
    return row


def _question_by(case: Case, making: Making | None) -> Json:
    """Arrow needs the same keys in every row, so if any question is model-written, each row says who wrote its own."""
    if not (making and making.written):
        return {}
    return {"question_by": f"model: {case.task.written_by}" if case.task.written_by else "source"}


def _student(case: Case) -> Json:
    """The letters that the model of `--hard-for` gives. They are empty where it has not seen the pair."""
    if not (student := case.student):
        return {"model": "", "answer_a": "", "answer_b": ""}
    letters = dict(zip(case.shipped_options, LETTERS, strict=False))
    return {"model": student.model, "answer_a": letters[student.on_a.choice], "answer_b": letters[student.on_b.choice]}


def _scores(world: str, scores: Scores) -> Iterable[Json]:
    for model, beliefs in scores.items():
        for check, belief in beliefs.items():
            chances = [round(chance, 4) for chance in belief.chances.values()]
            yield {"model": model, "world": world, "check": check, "options": belief.options, "probabilities": chances}


def _as_text(value: object) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value)
