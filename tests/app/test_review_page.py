"""The review page, on a ledger that is written here and needs no build."""

import json
import re
import shutil
import threading

import pytest
from playwright.sync_api import expect, sync_playwright
from starlette.testclient import TestClient
from support.scenes import read_rows, scene

from crossworld.app.review import listing
from crossworld.app.review.server import server_for
from crossworld.imaging import images
from crossworld.records import Case
from crossworld.run.folder import Run, write_cases
from crossworld.run.reviews import Review, Reviews
from crossworld.run.store import Store
from crossworld.system.loopback import listen

HOSTILE = "<img src=x onerror=document.title='run'> What color is it?"
OPTIONS = ["red", "blue", "green"]


def make_case(number, worlds, **fields):
    """A pair with an edit of 64 pixels. The higher its number, the surer is its verifier."""
    right, wrong = 0.5 + number / 20, 0.5 - number / 20

    def scores(*chances):
        return {"alpha": {"answer": {"options": OPTIONS, "orders": [chances]}}}

    plan = {"target": "blue", "instruction": "Paint it", "category": "color" if number % 2 else "count", "regions": []}
    change = {"region": (640, 320, 704, 384), "changed": 0.01, "stray": 0, "overreach": 0}
    attempt = {"number": 1, "seed": 0, "plan": plan, "world_b": worlds[1], "change": change}
    item = {"image": "photo.png", "question": f"Question {number}?", "answer": "red", "data_source": "test"}
    return Case.model_validate(
        {"id": f"item-{number}", "number": number, "origin": "", "size": (320, 240), "options": OPTIONS}
        | {"world_a": worlds[0], "scores": scores(right, wrong, 0), "verified": True, "split": "train"}
        | {"item": item | fields.pop("item", {}), "attempts": [attempt | {"scores": scores(wrong, right, 0)}]}
        | fields
    )


@pytest.fixture
def run(tmp_path):
    """Five pairs, and a sixth that the checks refused."""
    run = Run(tmp_path / "run")
    pictures = (images.to_jpeg(scene(0, colour)) for colour in ("red", "blue"))
    worlds = [Store(run.store).put(picture, ".jpg") for picture in pictures]
    cases = [make_case(number, worlds) for number in range(1, 5)]
    says_red = cases[0].scores["alpha"]["answer"]
    student = {"model": "pupil", "on_a": says_red, "on_b": says_red, "is_right": False}
    written = {"written_by": "alpha", "question": "A hint.\nWhich?", "bare_question": "Which?"}
    cases.append(make_case(5, worlds, split="test", test_order=OPTIONS[::-1], variant=2, student=student, item=written))
    cases.append(make_case(6, worlds, verified=False, stop={"reason": "no_flip"}, item={"question": HOSTILE}))
    write_cases(run.ledger, cases)
    return run


@pytest.fixture
def client(run):
    return TestClient(server_for(run).config.app, base_url="http://127.0.0.1")


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser, run):
    with listen(0) as listener:
        server = server_for(run)
        (thread := threading.Thread(target=server.run, args=([listener],))).start()
        page = browser.new_page(base_url=f"http://127.0.0.1:{listener.getsockname()[1]}")
        yield page
        page.close()
        server.should_exit = True
        thread.join()


def wait(page):
    page.wait_for_function("() => document.body.ariaBusy === 'false'")


def press(page, keys):
    for key in keys:
        wait(page)
        page.keyboard.press(key)
    wait(page)


def verdicts(run):
    reviews = Reviews(run.reviews)
    return {case.number: verdict for case in run.cases() if (verdict := reviews.verdict(case.pair_key))}


def test_a_person_zooms_blinks_filters_undoes_and_finishes_the_sample(page, run):
    page.goto("/pairs")
    original, edited = page.locator(".stage .frame").all()
    frame = original.bounding_box()
    press(page, "zb")
    region = edited.locator(".region").bounding_box()
    assert edited.bounding_box() == frame and region["height"] > frame["height"] / 2
    assert region["x"] + region["width"] / 2 == pytest.approx(frame["x"] + frame["width"] / 2, abs=1)

    page.select_option("[name=verdict]", "open")
    wait(page)
    page.focus("[name=verdict]")
    press(page, ["ArrowDown", "ArrowDown"])
    assert page.input_value("[name=verdict]") == "reject"
    press(page, ["ArrowUp", "ArrowUp"])
    press(page, "a")  # the menu has options that start with it
    # In one go, so that A comes before the next pair can have been seen.
    page.evaluate("for (const key of 'rau') dispatchEvent(new KeyboardEvent('keydown', {key}))")
    wait(page)
    assert verdicts(run) == {1: "accept"} and page.inner_text("h1") == "Question 2?"
    assert page.input_value("[name=verdict]") == "open"

    page.select_option("[name=reason]", "no_flip")
    expect(page.locator("h1")).to_have_text(HOSTILE)
    page.go_back()
    expect(page.locator("h1")).to_have_text("Question 2?")
    assert page.input_value("[name=reason]") == "kept" and page.title() != "run"

    page.click("text=Random sample")
    wait(page)
    page.dblclick("[data-action=accept]", delay=30)
    wait(page)
    assert len(verdicts(run)) == 2
    press(page, "raa")
    assert page.inner_text("h1") == "80.0%" and [row["sampled"] for row in read_rows(run.reviews)][-4:] == [True] * 4


def test_the_grid_accepts_only_what_is_in_view_and_one_undo_takes_that_back(page, run):
    page.set_viewport_size({"width": 900, "height": 480})  # a row of two tiles, and the top of the next
    page.goto("/grid")
    press(page, "rs")
    assert verdicts(run) == {1: "reject", 2: "accept"}
    press(page, "s")
    assert verdicts(run) == {1: "reject", 2: "accept", 3: "accept", 4: "accept"}
    press(page, "u")
    assert verdicts(run) == {1: "reject", 2: "accept"} and "Question 3?" in page.inner_text(".marked")
    Reviews(run.reviews).add(Review(pair=list(run.cases())[2].pair_key, verdict="reject"))  # as another tab would
    press(page, "a")
    assert verdicts(run)[3] == "reject" and "Not saved. Pair 3 was rejected in another tab" in page.inner_text(
        "#message"
    )
    message = page.locator("#message").bounding_box()
    assert message["y"] + message["height"] < page.locator("#tiles").bounding_box()["y"]


def test_each_filter_counts_what_it_would_list_with_the_others(client, run):
    client.post("/verdicts", json=[{"pair": next(run.cases()).pair_key, "verdict": "reject"}])
    text = client.get("/pairs?category=color&margin=0.35&verdict=open").text
    assert "Question 3?" in text and ">1 of 1<" in text
    for option in ("kept (1)", "no flip (0)", "count (1)", "up to 75 points (2)", "rejected (1)"):
        assert f">{option}<" in text
    assert "No pair fits" in client.get("/grid?category=shape").text


def test_a_test_pair_has_its_shipped_letters_and_a_written_question_says_so(client):
    text = client.get("/pairs?at=5").text
    assert re.findall(r"(\w)\.</span> <bdi>(\w+)", text) == [("A", "green"), ("B", "blue"), ("C", "red")]
    assert "A model wrote this question" in text and "A model wrote" not in client.get("/pairs?at=4").text
    assert all(part in text for part in (">A hint.</p>", ">Which?</h1>", "variant 2", "pupil", "✗ <bdi>red</bdi>"))


def test_the_sample_cannot_be_skipped_through_and_stops_for_its_result_after_a_round(client, run, monkeypatch):
    monkeypatch.setattr(listing, "ROUND", 2)
    first, second, *_, last = sorted((case for case in run.cases() if case.verified), key=lambda case: case.pair_key)
    text = client.get(f"/?at={last.number}").text
    assert first.task.without_hint in text and 'data-after="/"' in text
    client.post("/verdicts", json=[{"pair": first.pair_key, "verdict": "accept", "sampled": True}])
    text = client.get("/").text
    assert second.task.without_hint in text and 'data-after="/result"' in text


def test_only_the_runs_images_are_served_and_only_the_page_can_post(client, run):
    case = next(run.cases())
    assert client.get(f"/images/{case.world_a}").headers["content-type"] == "image/jpeg"
    for path in ("/images/..%2F..%2Fledger.jsonl", "/ledger.jsonl", "/base.html", f"/images/{'0' * 32}.jpg"):
        assert client.get(path).status_code == 404
    verdict = {"pair": case.pair_key, "verdict": "reject"}
    refused = [
        client.get("/", headers={"Host": "rebound.example"}),
        client.get("/pairs?margin=wide"),
        client.post("/verdicts", json=[verdict], headers={"Origin": "http://other.example"}),
        client.post("/verdicts", content=json.dumps([verdict]), headers={"Content-Type": "text/plain"}),
        client.post("/verdicts", json=[verdict, verdict | {"pair": "gone"}]),
    ]
    assert [reply.status_code for reply in refused] == [400, 400, 403, 403, 409] and not run.reviews.exists()
    assert client.post("/verdicts", json=[verdict], headers={"Origin": "http://127.0.0.1"}).status_code == 204
