"""Servers that restart, stay down, or refuse some items for good."""

import threading
import time
from contextlib import ExitStack

import pytest
from support import stand_in
from support.scenes import item

from crossworld.errors import ModelError
from crossworld.models import outages
from crossworld.models.finding import resolve
from crossworld.models.vlm import Prompt
from crossworld.models.vlm.asking import written
from crossworld.run.store import Store
from crossworld.settings import ModelSettings
from crossworld.system.progress import listening

LOADING = 503, {"error": {"message": "Loading model"}}
RESTART = [stand_in.HANG_UP, "closed", 502, 504, 503, (400, {"error": "The model is loading"}), 404]


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(outages, "_PAUSE", 0.01)


def go_down(server, phases, seconds=0.1):
    """Start to pass through the phases of a restart, and give the reply for the request in flight.

    The clock starts when the client has noticed, which on a loaded machine may be later than all the phases last.
    """
    noticed, watching = threading.Event(), ExitStack()
    watching.enter_context(listening(lambda note: "Waiting" in note and noticed.set()))

    def restart():
        with watching:
            noticed.wait(30)
        for phase in phases:
            if phase == "closed":
                server.close()
            else:
                server.outage = phase
            time.sleep(seconds)
            if phase == "closed":
                server.open()
        server.outage = None

    server.outage = phases[0]
    threading.Thread(target=restart, daemon=True).start()
    return phases[0]


def restarts_at(server, is_the_moment, phases=RESTART):
    once = threading.Lock()
    server.refuse = lambda request: is_the_moment(request) and once.acquire(False) and go_down(server, phases)
    return once


def write(url, texts, folder, **settings):
    model = resolve("--model", ModelSettings(model=url, **{"retries": 0} | settings))
    return written(model, [Prompt((), text, 8) for text in texts], Store(folder), "answer")


@pytest.mark.parametrize("cue", ["You plan", "Leave everything else", "Choices", "Someone was asked"])
@pytest.mark.usefixtures("borrowing")
def test_a_build_waits_through_a_restart_in_every_role(build, server, served, tmp_path, capsys, cue):
    planner, editor, beta = ({"model": f"{server.url}#{name}", "retries": 0} for name in ("alpha", "painter", "beta"))
    struck = restarts_at(server, lambda request: cue in request.text and not stand_in.is_trial(request))
    rows = [item(tmp_path, n) for n in range(2)]
    funnel = build(rows, test_pairs=0, planner=planner, editor=editor, verifiers=[planner, beta])
    said = capsys.readouterr().err
    assert struck.locked() and (funnel.kept, funnel.errors) == (2, 0)
    assert "is down. Waiting" in said and "is back" in said


@pytest.mark.parametrize("phase", [stand_in.HANG_UP, 502, 503, 504, 404, (500, {"error": "llm server loading model"})])
def test_score_and_judge_wait_too_and_say_so_once(server, tmp_path, capsys, phase):
    server.behave, server.names = lambda request: "A", ["alpha"]
    restarts_at(server, lambda request: request.text == "5", [phase] * 3)
    assert write(server.url, map(str, range(60)), tmp_path) == ["A"] * 60
    assert capsys.readouterr().err.count("Waiting") == 1


def test_a_server_that_is_loading_at_the_start_is_waited_for(server, tmp_path):
    server.behave, server.names = lambda request: "A", ["alpha"]
    for url in (server.url, f"{server.url}#alpha"):
        go_down(server, [LOADING] * 3)
        assert write(url, ["hello"], tmp_path) == ["A"]


def test_giving_up_says_that_the_server_is_down_and_the_next_command_goes_on(server, tmp_path):
    server.behave = lambda request: "A" if request.text != "2" else setattr(server, "outage", 503) or 503
    with pytest.raises(ModelError, match=r"(?s)is down, and did not come back.*same command") as stop:
        write(f"{server.url}#alpha", "0123", tmp_path, max_wait=0.2, concurrency=1)
    assert "Change" not in str(stop.value)
    server.outage, server.behave = None, lambda request: "B"
    assert write(f"{server.url}#alpha", "0123", tmp_path) == ["A", "A", "B", "B"]


@pytest.mark.parametrize("name", ["", "#alpha"])
def test_a_server_that_was_never_reached_fails_at_once(server, tmp_path, name, capsys):
    server.behave, server.names = lambda request: "A", ["alpha"]
    write(server.url + name, ["an earlier command"], tmp_path)
    server.close()
    with pytest.raises(ModelError, match=r"(?s)Cannot reach.*server is running"):
        write(server.url + name, ["hello"], tmp_path, max_wait=5)
    assert "Waiting" not in capsys.readouterr().err


def test_a_mistyped_name_fails_at_once_and_stored_results_need_no_server(server, tmp_path):
    server.behave, server.refuse = lambda request: "A", lambda request: request.model != "alpha" and 404
    with pytest.raises(ModelError, match=r"Cannot reach.*404"):
        write(f"{server.url}#alhpa", ["hello"], tmp_path, max_wait=5)
    write(f"{server.url}#alpha", ["hello"], tmp_path)
    server.close()
    assert write(f"{server.url}#alpha", ["hello"], tmp_path) == ["A"]


@pytest.mark.parametrize("refusal", [400, 500, 503, 404, stand_in.HANG_UP, ""])
@pytest.mark.parametrize("refused", [range(0, 90, 3), range(45), range(30, 90)])
def test_items_that_are_always_refused_are_errors_in_every_run(server, tmp_path, refusal, refused):
    server.behave = lambda request: refusal if int(request.text) in refused else "A"
    for _ in range(2):
        replies = write(f"{server.url}#alpha", map(str, range(90)), tmp_path, max_wait=5)
        assert [n for n, reply in enumerate(replies) if reply != "A"] == list(refused)


def test_a_server_that_now_refuses_everything_stops_the_work_whatever_is_stored(server, tmp_path):
    server.behave = lambda request: "A"
    write(f"{server.url}#alpha", map(str, range(0, 600, 2)), tmp_path)
    server.behave, server.requests = lambda request: 400, []
    with pytest.raises(ModelError, match="20 requests in a row"):
        write(f"{server.url}#alpha", map(str, range(600)), tmp_path)
    assert len(server.requests) < 70


@pytest.mark.usefixtures("borrowing")
def test_a_shard_of_refused_items_does_not_stop_a_later_build(build, server, tmp_path):
    row = item(tmp_path, 1, "blue")
    rows = [row | {"id": n, "question": f"What color is disc {n}{' (banned)' * (n > 1)}?"} for n in range(48)]
    server.behave = lambda request: 400 if "banned" in request.text else stand_in.sensible(request)
    for _ in range(2):
        funnel = build(rows, test_pairs=0, shard_size=24)
        assert (funnel.kept, funnel.lost) == (2, {"model_error": 46})
