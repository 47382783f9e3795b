"""A flow run's log: what a command prints, and the plain cause of a failure."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from prefect.context import FlowRunContext, TaskRunContext
from prefect.logging.handlers import APILogHandler

from crossworld.errors import CrossworldError
from crossworld.system.progress import listening
from crossworld.system.terminal import printable

# For Prefect's server alone, since the terminal has these lines already.
_logger = logging.getLogger("crossworld.flow_run")
_logger.addHandler(APILogHandler())
_logger.setLevel(logging.INFO)
_logger.propagate = False


@contextmanager
def logging_to_prefect() -> Iterator[logging.LoggerAdapter[logging.Logger]]:
    """Copy notes and progress to the log of the task or flow that is running. Gives that log."""
    # Taken now, since a note may come from a thread that has no run's context.
    task, flow = TaskRunContext.get(), FlowRunContext.get()
    flow_run = task.task_run.flow_run_id if task else flow and flow.flow_run and flow.flow_run.id
    ids = {"flow_run_id": flow_run, "task_run_id": task and task.task_run.id}
    log = logging.LoggerAdapter(_logger, ids | {"send_to_api": bool(flow_run)})
    with listening(log.info):
        yield log


@contextmanager
def logging_a_flow() -> Iterator[logging.LoggerAdapter[logging.Logger]]:
    """As `logging_to_prefect`, and log an error as a command would print it."""
    with logging_to_prefect() as log:
        try:
            yield log
        except (CrossworldError, OSError) as error:
            log.error(f"Error: {error}")
            raise


def _spell_out_controls(record: logging.LogRecord) -> bool:
    """`prefect flow-run logs` prints to a terminal too."""
    record.msg = printable(record.msg)
    return True


def _is_no_known_error(record: logging.LogRecord) -> bool:
    """A traceback would bury the message of an error that the user can put right. A bug keeps its own."""
    return not (record.exc_info and isinstance(record.exc_info[1], CrossworldError))


_logger.addFilter(_spell_out_controls)
for _name in ("prefect.flow_runs", "prefect.task_runs"):
    logging.getLogger(_name).addFilter(_is_no_known_error)
