"""Random stories of one run: whatever is done to it, no pair is lost in silence and none crosses the split."""

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule, run_state_machine_as_test
from support import stand_in
from support.scenes import item, write_rows

import crossworld
from crossworld.errors import InputError
from crossworld.run.folder import Run
from crossworld.run.reviews import Review, Reviews

PICK = st.integers(0, 99)
QUICK = {"evidence": False, "fidelity": False, "closer_look": False}


class Story(RuleBasedStateMachine):
    """Each row has a photo of its own, by which the test knows its pair. Every change is followed by a build."""

    def __init__(self, folder, server, served):
        super().__init__()
        self.folder, self.server, self.served, self.run = folder, server, served, Run(folder / "run")
        self.data = folder / "data-0"
        self.data.mkdir()
        self.rows, self.made, self.commands = [], 0, 0
        self.shipped, self.ever_in_test, self.protected = {}, set(), set()
        self.verdicts = {}  # by a pair's content

    @initialize(ids=st.sampled_from(["own", "counting", "none"]), test_pairs=st.sampled_from([None, 0, 2]))
    def first_build(self, ids, test_pairs):
        self.ids, self.rows = ids, self.new_rows(5)
        self.build(test_pairs=test_pairs, checks=QUICK, **self.served)

    @rule(on_top=st.booleans())
    def add_rows(self, on_top):
        self.rows = self.new_rows(1) + self.rows if on_top else self.new_rows(3)
        assert self.build().departures == []

    @rule(pick=PICK, move=st.booleans(), real=st.booleans())
    def correct_a_row(self, pick, move, real):
        if move:
            self.data = self.data.rename(self.folder / f"data-{self.commands}")
        row = self.rows[pick % len(self.rows)]
        if real:
            row["choices"] = ["red", "blue", f"colour {self.commands}"]
        else:
            row["question"] = row["question"].replace("?", " ?")
        assert {one.cause for one in self.build().departures} <= ({"corrected"} if real else set())

    @rule(pick=PICK)
    def repeat_a_row_while_a_model_fails(self, pick):
        self.rows.append(dict(self.rows[pick % len(self.rows)]))
        self.server.behave = lambda request: 400
        assert self.build(verifiers=[self.served["verifiers"][0], f"{self.server.url}#gamma"]).departures == []
        self.server.behave = stand_in.sensible
        self.rows.pop()
        self.build(verifiers=self.served["verifiers"])

    @rule(limit=st.integers(1, 3), drop_earlier=st.booleans())
    def read_fewer(self, limit, drop_earlier):
        causes = {one.cause for one in self.build(limit=limit, drop_earlier=drop_earlier).departures}
        assert causes <= ({"dropped"} if drop_earlier else set())
        self.build()

    @rule(pick=PICK, verdicts=st.sampled_from([["reject", "accept"], ["reject"], ["accept"]]))
    def review(self, pick, verdicts):
        """Of a test pair, more often than its share would have it."""
        cases = [case for case in self.run.cases() if case.is_reviewable]
        cases += 3 * [case for case in cases if case.test_order]
        for verdict in verdicts if cases else ():
            case = cases[-1 - pick % len(cases)]
            self.verdicts[case.content] = verdict
            Reviews(self.run.reviews).add(Review(pair=case.pair_key, verdict=verdict))
            self.build(reviewed=case.content)

    @rule(pick=PICK)
    def protect_a_photo(self, pick):
        number = self.rows[pick % len(self.rows)]["image"]
        (copy := self.folder / f"protected-{self.commands}.png").write_bytes((self.data / number).read_bytes())
        self.protected.add(number)
        self.build(protect=copy)

    @precondition(lambda self: self.shipped)
    @rule(test_pairs=st.integers(0, 2), seed=st.integers(0, 9))
    def draw_a_split(self, test_pairs, seed):
        try:
            funnel = crossworld.regenerate_splits(self.run.folder, test_pairs=test_pairs, seed=seed)
        except InputError as error:
            assert "Cannot put" in str(error)
            return
        self.ever_in_test.clear()
        self.check(funnel, test_may_change=True)
        self.build()

    def new_rows(self, count):
        self.made += count
        return [item(self.data, n, "blue", size=(160, 120)) for n in range(self.made - count, self.made)]

    def build(self, reviewed=None, **flags):
        ids = {"own": lambda _: {}, "counting": lambda place: {"id": place}, "none": lambda _: {"id": None}}[self.ids]
        source = write_rows(self.data / "items.jsonl", [row | ids(place) for place, row in enumerate(self.rows)])
        funnel = crossworld.build(source, self.run.folder, **flags)
        self.check(funnel, test_may_change=not self.commands, reviewed=reviewed)
        return funnel

    def check(self, funnel, test_may_change, reviewed=None):
        self.commands += 1
        before, now = self.shipped, {case.content: case for case in self.run.cases() if case.split}
        assert len(now) == funnel.kept == len(crossworld.load_release(self.run.folder))
        assert {before[key].number for key in before.keys() - now.keys()} == {one.number for one in funnel.departures}
        assert all(before[key].number == now[key].number for key in before.keys() & now.keys())
        old_test, test = ({k: c.test_order for k, c in cases.items() if c.split == "test"} for cases in (before, now))
        assert test_may_change or {key for key, _ in old_test.items() ^ test.items()} <= {reviewed}
        photos = [case.task.image.name for case in now.values()]
        assert len(set(photos)) == len(photos), "a corrected row ships twice"
        self.ever_in_test |= {now[key].task.image.name for key in test}
        train = {case.task.image.name for case in now.values() if case.split == "train"}
        assert not train & (self.ever_in_test | self.protected)
        assert all(self.verdicts.get(key) != "reject" for key in now)
        self.shipped = now


@pytest.mark.usefixtures("borrowing")
def test_no_story_loses_a_pair_in_silence_or_moves_one_across_the_split(tmp_path_factory, server, served):
    effort = settings(
        max_examples=5, stateful_step_count=10, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
    )
    run_state_machine_as_test(lambda: Story(tmp_path_factory.mktemp("story"), server, served), settings=effort)
