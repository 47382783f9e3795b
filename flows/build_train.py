"""The main job, from source items to a verified release:

    read → screen → plan → edit → compose → verify → dedupe → release
                      ↑_______________________|  a rejection's reason goes back to the planner

It runs as it is, and `orchestration` makes it a Prefect flow by running each step of each shard as a task.
"""

from collections.abc import Callable
from pathlib import Path

from crossworld.flows import shards
from crossworld.flows.funnel import Funnel
from crossworld.flows.history import History
from crossworld.flows.intake import Intake, check_inputs
from crossworld.flows.preflight import prepare
from crossworld.flows.publish import check_split_is_kept, release
from crossworld.flows.steps import Step, compose, dedupe, edit, plan, screen, verify
from crossworld.run import Run
from crossworld.settings import Settings


def build_train(settings: Settings, run_step: Callable[[Step, Path], int] = shards.run_step) -> Funnel:
    run = Run(check_inputs(settings))
    read = Intake(settings, run)
    with run.claim():
        check_split_is_kept(history := History(run), settings)
        context = prepare(settings, run, read.to_edit)
        for shard in read.shards(history):
            still_open = run_step(screen, shard)
            while still_open:  # each item closes by its last attempt
                for step in (plan, edit, compose, verify):
                    still_open = run_step(step, shard)
            run_step(dedupe, shard)
        return release(read, history, run, context)
