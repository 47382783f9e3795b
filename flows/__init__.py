"""The jobs that users run: their steps, their Prefect flows, their reports and the command line."""

from crossworld.flows.environment import set_defaults

set_defaults()
