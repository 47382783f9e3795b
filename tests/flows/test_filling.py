"""Quotas' choices, on made-up results. No image is read."""

import random
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crossworld.categories import OPPOSITES, Category, Direction
from crossworld.config import load_settings
from crossworld.flows.build.filling import Filling
from crossworld.reasons import Reason, Stop
from crossworld.records import Attempt, Case, Item, Plan
from crossworld.run.folder import Run
from crossworld.run.history import History
from crossworld.run.quotas import Quota, quotas_for, way_of

# A question, its answer, its true category, its share of the source, and the share of its edits that work.
KINDS = [
    ("Why is it here?", "work", Category.KNOWLEDGE, 40, 0.3),
    ("Is there a lid?", "yes", Category.PRESENCE, 22, 0.8),
    ("Is there a lid?", "no", Category.PRESENCE, 5, 0.3),
    ("What color is it?", "red", Category.COLOR, 15, 0.9),
    ("How many are there?", "2", Category.COUNT, 10, 0.4),
    ("Where is it?", "left", Category.SPATIAL, 4, 0.5),
    ("Which outline has it?", "round", Category.SHAPE, 4, 0.5),  # its words do not tell
]


class Pipeline:
    def __init__(self, seed, size=3000):
        chance = random.Random(seed)
        self.kinds = chance.choices(KINDS, [kind[3] for kind in KINDS], k=size)
        self.works = [chance.random() < kind[4] for kind in self.kinds]
        self.edited, self.sorted = [], []

    def read(self):
        for number, (question, answer, *_) in enumerate(self.kinds):
            item = Item(image=Path("x.jpg"), question=question, answer=answer, data_source="x")
            yield Case(id=str(number), number=number, origin="x", item=item, photo=str(number))

    def planned(self, case):
        target = {"yes": "no", "no": "yes", "2": "1" if case.aim and case.aim.direction == "fewer" else "3"}
        plan = Plan(target=target.get(case.task.answer, "other"), instruction="", category=self.kinds[case.number][2])
        return case.model_copy(update={"attempts": [Attempt(number=1, seed=0, plan=plan, world_b=f"{0:032}.jpg")]})

    def sort(self, cases):
        self.sorted += cases
        return map(self.planned, cases)

    def make(self, cases):
        self.edited += cases
        for case in map(self.planned, cases):
            case.verified = self.works[case.number]
            case.stop = None if case.verified else Stop(reason=Reason.NO_FLIP)
            yield case

    def fill(self, folder, **request):
        settings = load_settings(profile="cpu", **request)
        with Run(folder).claim() as run:
            filling = Filling(settings, History(run), (), self.sort, self.make)
        filling.work_through(self.read())
        return list(filling.cases())


@pytest.mark.parametrize("seed", range(4))
def test_a_balanced_request_is_met_exactly_and_with_few_pairs_to_spare(seed, tmp_path):
    cases = Pipeline(seed).fill(tmp_path, pairs=240, balance=True)
    kept = [case for case in cases if case.outcome == "kept"]
    assert Counter(case.plan.category for case in kept) == dict.fromkeys(Category, 40)
    assert Counter(map(way_of, kept)) == {None: 160} | dict.fromkeys(Direction, 20)
    assert sum(case.verified for case in cases) <= 1.1 * 240


def test_an_item_of_a_full_category_costs_no_edit_and_reading_ends_early(tmp_path):
    pipeline = Pipeline(0)
    cases = pipeline.fill(tmp_path, quota={"count": 10, "spatial": 3})
    assert {pipeline.kinds[case.number][2] for case in pipeline.edited} == {Category.COUNT, Category.SPATIAL}
    assert {case.task.question for case in pipeline.sorted} == {"Where is it?"} and len(cases) <= 512


def test_the_rest_of_the_pairs_come_from_any_other_category(tmp_path):
    kept = [case for case in Pipeline(1).fill(tmp_path, quota={"count": 8}, pairs=50) if case.outcome == "kept"]
    counts = Counter(case.plan.category for case in kept)
    assert counts.total() == 50 and counts[Category.COUNT] == 8 and len(counts) > 3


def test_a_scarce_direction_limits_its_opposite(tmp_path):
    pipeline = Pipeline(2)
    cases = pipeline.fill(tmp_path, quota={"presence": 400})
    ways = Counter(way_of(case) for case in cases if case.outcome == "kept")
    assert ways[Direction.YES_TO_NO] == ways[Direction.NO_TO_YES] + 1 < 100
    assert sum(case.verified for case in cases) <= 1.1 * ways.total()


WAYS = st.lists(st.sampled_from([None, *Direction]), max_size=30)


@given(WAYS, WAYS, st.integers(0, 40))
def test_a_quota_takes_as_many_pairs_as_it_counted_on_and_adds_to_no_lead(shipped, new, size):
    quota = Quota((Category.COUNT,), size, Counter(shipped))
    chosen = Counter(new[place] for place in quota.choose(enumerate(new)))
    assert len(shipped) + chosen.total() == max(len(shipped), min(size, quota.filled_by(Counter(new))))
    for way in (way for two in OPPOSITES for way in two):
        assert not chosen[way] or quota.lead(chosen, way) <= 1


@given(st.dictionaries(st.sampled_from(Category), st.integers(0, 9), max_size=5), st.integers(0, 50), st.booleans())
def test_quotas_cover_each_category_once_and_add_up(named, more, balance):
    quotas = quotas_for(named, sum(named.values()) + more, balance)
    assert sorted(category for quota in quotas for category in quota.categories) == sorted(Category)
    assert sum(quota.size for quota in quotas) == sum(named.values()) + more
