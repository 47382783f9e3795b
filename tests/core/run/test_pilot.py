"""What a pilot tells its user, from made-up ledger lines."""

import random
import re
from pathlib import Path

import pytest
import typer
from pydantic import BaseModel

from crossworld.app import reports
from crossworld.app.cli import app
from crossworld.app.reports.clues import CLUES
from crossworld.app.reports.markdown import funnel_as_markdown
from crossworld.filters.pixels import pixel_verdict
from crossworld.flows.build.forecast import forecast
from crossworld.imaging.geometry import Box, Size
from crossworld.reasons import Reason, Stop
from crossworld.records import Aim, Attempt, Belief, Case, Change, Item, Plan
from crossworld.release.making import MakingCount
from crossworld.run.advice import Setup, advise
from crossworld.run.breakdown import Breakdown, Loss, threshold_missed
from crossworld.run.funnel import Funnel
from crossworld.run.store import Store
from crossworld.settings import Checks, ModelSettings, Settings

COLOUR, COUNT = ("What color is it?", "red"), ("How many are there?", "2")


def case(number, *tries, asks=COLOUR, ends=None, category="color", kind="recolour", **fields):
    """An item with an attempt for each of `tries`: its reason, or None if it passed."""
    plan = Plan(target="blue", instruction="Paint it", category=category, kind=kind)
    stops = [reason and Stop(reason=reason) for reason in tries]
    attempts = [
        Attempt(number=n, seed=0, plan=None if stop and stop.reason == "planner_declined" else plan, stop=stop)
        for n, stop in enumerate(stops, 1)
    ]
    usual = {
        "origin": f"line {number}",
        "photo": str(number),
        "item": Item(image="photo.jpg", question=asks[0], answer=asks[1], data_source="x"),
        "options": ("red", "blue", "2"),
        "stop": Stop(reason=ends) if ends else stops[-1],
        "verified": stops[-1:] == [None],
    }
    return Case(id=str(number), number=number, attempts=attempts, **usual | fields)


def funnel_of(cases, source_size=0):
    funnel = Funnel.of(cases, Path("run"))
    funnel.forecast, funnel.advice = forecast(cases, source_size), advise(funnel.breakdown, Setup())
    return funnel


def counts(table):
    return {name: tuple(dict(row).values()) for name, row in table.items()}


def test_an_item_counts_in_one_category_whether_or_not_it_gets_a_plan():
    breakdown = funnel_of(
        [
            case(1, "no_flip", None),
            case(2, ends="world_a_wrong"),
            case(3, None, asks=COUNT, category="presence/absence", kind="remove", aim=Aim(category="shape")),
            case(4, "planner_declined", asks=COUNT),
            case(5, ends="no_question", asks=("", ""), aim=Aim(category="shape", declined=["count"])),
            case(6, ends="bad_row", item=None),
            case(7, "model_error"),
            case(8, ends="quota_full"),
            case(9, None, ends="quota_full"),
        ]
    ).breakdown
    assert counts(breakdown.categories) == {
        "color": (3, 2, 1),
        "count": (3, 1, 0),
        "shape": (1, 0, 0),
        "presence/absence": (0, 0, 1),
        "unknown": (1, 0, 0),
    }
    assert counts(breakdown.kinds) == {"recolour": (3, 2, 1), "remove": (1, 1, 1)} and breakdown.recategorised == 1


def test_an_item_gave_a_pair_if_any_variant_did_and_a_photo_that_was_never_asked_is_in_no_category():
    first, unasked = case(1, None, ends="rejected_in_review"), case(2, ends="held_out", asks=("", ""))
    second, third = (case(1, None, variant=variant) for variant in (2, 3))
    assert counts(funnel_of([first, unasked, second, third]).breakdown.categories) == {"color": (1, 1, 2)}
    making = MakingCount()
    making.add(second)
    assert making.result() is None
    making.add(third)
    assert making.result().variants == 1


def test_beside_a_forecast_the_yield_is_of_the_same_items():
    earlier, pilot = case(1, None), case(2, "no_flip")
    funnel = Funnel.of([earlier, pilot], Path("run"))
    funnel.forecast = forecast([pilot], 10)
    assert re.search(r"color +1 +0% \(.*\) +0 +0 ", str(funnel))


def test_every_attempts_loss_counts_once_and_the_funnel_adds_up():
    given_up = [("Is it red?", Stop(reason="world_a_wrong"))] * 2
    funnel = funnel_of(
        [
            case(1, "no_flip", "no_flip", None, dropped_questions=given_up),
            case(1, "no_flip", "smeared", "smeared", variant=2),
            case(2, "no_flip", "planner_declined", ends="no_flip"),
            case(3, None, ends="too_easy"),
            case(4, "smeared", ends="quota_full"),
            case(5, ends="world_a_wrong", dropped_questions=given_up),
        ]
    )
    losses = [(reason, loss.times, loss.final) for reason, loss in funnel.breakdown.losses.items()]
    assert losses == [("world_a_wrong", 5, 1), ("no_flip", 4, 1), ("smeared", 3, 1), ("too_easy", 1, 1)]
    (_, read, _), (_, variants, _), *outcomes = funnel.rows
    assert (read, variants, sum(count for _, count, _ in outcomes)) == (5, 1, 6)


def test_time_that_an_earlier_version_did_not_record_by_step_is_named_so():
    cases = [case(1, None, seconds=3, seconds_by_step={"plan": 1, "edit": 2}), case(2, None, seconds=1.5)]
    funnel = funnel_of(cases, 4800)
    assert funnel.breakdown.seconds_by_step == {"edit": 2, "not recorded by step": 1.5, "plan": 1}
    assert funnel.forecast.hours == pytest.approx(3) and "edit 44%" in str(funnel)


def test_items_that_were_not_tried_are_forecast_like_their_category():
    colours = [case(n, None) for n in range(5)] + [case(n, ends="quota_full") for n in range(5, 50)]
    counts = [case(n, "no_flip" if n % 4 else None, asks=COUNT, category="count", kind="add") for n in range(60, 100)]
    failed = [case(n, "model_error", asks=COUNT) for n in range(100, 110)]
    ahead = forecast(colours + counts + failed, 1000)
    assert (ahead.pairs, ahead.by_category["color"].pairs, ahead.by_kind["add"].pairs) == (625, 500, 125)
    assert ahead.by_category["color"].low < 400  # five items tell little
    assert "the 500 items of the categories that were tried" in str(forecast(colours + failed * 5, 1000))
    assert forecast(failed, 1000) is None and forecast(colours, 50) is None


@pytest.mark.parametrize(("variants", "per_photo", "size"), [(1, 1, 60), (3, 1, 400), (1, 4, 400)])
def test_the_forecasts_interval_holds_what_the_source_gives(variants, per_photo, size):
    """Photos differ in how well they take an edit, so the pairs of one come and go together."""
    lines = {
        (n, variant, passes): case(n, None if passes else "no_flip", variant=variant + 1, photo=str(n // per_photo))
        for n in range(40)
        for variant in range(variants)
        for passes in (False, True)
    }
    chance, covered, errors = random.Random(0), 0, []
    for _ in range(200):
        ease = [chance.choice((0.05, 0.85)) for _ in range(size)]
        fates = [(n, v, chance.random() < ease[n // per_photo]) for n in range(size) for v in range(variants)]
        ahead, truth = forecast([lines[one] for one in fates[: 40 * variants]], size), sum(one[2] for one in fates)
        covered += ahead.low <= truth <= ahead.high
        errors.append(ahead.pairs / truth - 1)
    assert 180 <= covered < 200 and abs(sum(errors)) / 200 < 0.05


def all_advice():
    setups = Setup(), Setup(attempts=1, only_recolours=True, compares_options=True)
    losses = Loss(times=1), Loss(times=1, supplied=1)
    reasons = [reason for reason in Reason if reason != "quota_full"]  # which is no loss
    return [
        advise(Breakdown(losses={reason: loss}), setup)[0] for reason in reasons for setup in setups for loss in losses
    ]


def is_setting(name, section=Settings):
    first, _, rest = name.partition(".")
    field = section.model_fields.get(first)
    if field and rest:
        return issubclass(field.annotation, BaseModel) and is_setting(rest, field.annotation)
    return bool(field)


def test_every_reason_has_advice_that_names_only_what_exists():
    commands = typer.main.get_command(app).commands
    known = {flag for parameter in commands["build-train"].params for flag in parameter.opts}
    known |= {f"crossworld {name}" for name in commands}
    known |= {f"crossworld judge {name}" for name in commands["judge"].commands}
    texts = [advice.text for advice in all_advice()] + [clue.remedy for clue in CLUES.values()]
    named = {name for text in texts for name in re.findall("`(.+?)`", text)}
    assert {name for name in named - known if not (is_setting(name) or is_setting(name, ModelSettings))} == set()
    assert {"--editor", "attempts", "editor.dtype"} < named and not is_setting("checks.margins")
    assert [advice.reason for advice in all_advice() if "part of your own" in advice.text] == []
    assert not any(name.startswith("checks") for name in named)  # only a missed threshold names one, with its cost


@pytest.mark.parametrize(
    ("kind", "measured", "threshold", "looser"),
    [
        ("add", {"changed": 0.0002}, "min_changed", 0),
        ("add", {"stray": 0.2}, "max_stray", 1),
        ("add", {"changed": 0.7}, "max_changed", 1),
        ("add", {"overreach": 0.5}, "max_overreach", 1),
        ("add", {"seam": 3}, "max_seam", 9),
        ("remove", {"detail": 0.2}, "min_detail", 0),
        ("remove", {"flat": 0.6}, "max_flat", 1),
        ("remove", {"see_through": 0.6}, "max_see_through", 1),
        ("remove", {"outline_left": 0.6}, "max_outline_left", 1),
        ("recolour", {"left_over": 0.6}, "max_left_over", 1),
        ("add", {"changed": 0}, None, None),
        ("add", {"tint": 30}, None, None),
    ],
)
def test_the_threshold_that_is_named_would_let_the_edit_pass_and_its_cost_is_told(kind, measured, threshold, looser):
    one = case(1, None, kind=kind, size=Size(100, 100), verified=False)
    one.attempt.change = Change(**{"region": Box(0, 0, 8, 8), "changed": 0.1, "stray": 0, "overreach": 0} | measured)
    one.stop = one.attempt.stop = pixel_verdict(one, Checks())
    [advice] = funnel_of([one]).advice
    named = re.findall(r"`checks\.(\w+)`. Loosening it costs precision", advice.text)
    assert named == ([threshold] if threshold else [])
    assert not threshold or pixel_verdict(one, Checks(**{threshold: looser})) is None


def test_a_kind_of_edit_is_blamed_only_for_more_than_its_share():
    moves = [case(n, "no_flip", kind="move") for n in range(5)]
    others = [case(n, None) for n in range(5, 20)]
    assert "5 were edits of the kind move, which is 25% of all" in funnel_of(moves + others).advice[0].text
    assert "kind" not in funnel_of(moves + others[:1]).advice[0].text


def test_the_margin_is_named_only_where_the_verifiers_chose_the_right_answer():
    for chances, threshold in (((0.6, 0.4), "margin"), ((0.4, 0.6), None)):
        scores = {"alpha": {"answer": Belief(options=("red", "blue"), orders=(chances,))}}
        one = case(1, ends="world_a_wrong", scores=scores)
        assert threshold_missed(one.stop, one) == threshold


def test_the_terminal_the_artifact_and_the_report_give_the_same_figures(tmp_path):
    own = Stop(reason="<b>|odd", part="Mine")
    cases = [case(n, "no_flip", None, seconds=2, seconds_by_step={"edit": 2}) for n in range(30)]
    cases += [case(n, "no_flip", stop=own) for n in range(30, 40)]
    funnel = funnel_of(cases, 400)
    reports.write_report(tmp_path, funnel, cases, Store(tmp_path / "store"))
    page, artifact = (tmp_path / "index.html").read_text(), funnel_as_markdown(funnel)
    interval = f"{funnel.forecast.low} to {funnel.forecast.high}"
    assert f"color 40 75% (60% to 86%) 30 300 ({interval})" in " ".join(str(funnel).split())
    assert f"| recolour | 70 | 43% (32% to 55%) | 30 | 300 ({interval}) |" in artifact
    assert "| no_flip | 40 | 0 |" in artifact and "| edit | 60 s | 100% |" in artifact and r"\<b\>\|odd" in artifact
    assert page.count(interval) == 3 and "<code>--editor</code>" in page and "<b>|" not in page
    assert "What to change" not in str(funnel_of(cases)) and "What to change" in str(funnel_of(cases[30:]))

    pages = {path.name: path.read_text() for path in tmp_path.glob("*.html")}
    assert all(link in pages for text in pages.values() for link in re.findall(r'href="((?!leakage).+?\.html)"', text))
    shown = [int(n) for name in pages.keys() - {"index.html"} for n in re.findall(r'id="item-(\d+)"', pages[name])]
    assert sorted(shown) == list(range(40)) and page.count("<article") == 4


def test_the_report_shows_a_test_pairs_letters_as_they_ship(tmp_path):
    cases = [case(1, None, split="test", test_order=("2", "blue", "red"), world_a="0" * 32 + ".jpg")]
    reports.write_report(tmp_path, funnel_of(cases), cases, Store(tmp_path / "store"))
    page = (tmp_path / "kept-1.html").read_text()
    assert re.findall("<li><bdi>(.+?)<", page) == ["2", "blue", "red"]
    assert tuple(re.findall(r">\(option (\w)\)<", page)) == cases[0].letters == ("C", "B")
