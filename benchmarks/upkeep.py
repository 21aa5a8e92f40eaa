"""The commands that copy or rewrite a store, once each, on a few days of history and on many."""

import subprocess
import time
from collections.abc import Iterator
from datetime import UTC, datetime

from benchmarks.figures import Figure
from benchmarks.history import DAY_SECONDS, FEW_DAYS, MANY_DAYS, History
from benchmarks.plan import Plan
from benchmarks.servers import scratch
from spanhouse.demo.stories import STORIES
from tests.support.server import COMMAND, clean_environment


def run(plan: Plan) -> Iterator[Figure]:
    """The baseline is a tenth of the history."""
    history = History(plan)
    few, many = (dict(_seconds(history, days)) for days in (FEW_DAYS, MANY_DAYS))
    return (Figure(name, "s", seconds, few[name]) for name, seconds in many.items())


def _seconds(history: History, days: int) -> Iterator[tuple[str, float]]:
    last_day = datetime.fromtimestamp(history.end - DAY_SECONDS, UTC).isoformat()
    with history.server(days, "merging") as server, scratch() as folder:
        commands = {
            "backup": ("backup", folder / "all.tar"),
            "restore": ("restore", folder / "all.tar", "--data", folder / "restored"),
            "reassemble, the last day": ("reassemble", "--since", last_day),
            "purge of one run": ("trace", "purge", "--yes", "--trace", STORIES["handoff"]),
            "purge of a user who came every day": ("trace", "purge", "--yes", "--user", "customer-7"),
            "purge of all but two days": ("trace", "purge", "--yes", "--older-than", "2"),
        }
        environment = clean_environment() | {"SPANHOUSE_URL": server.url}
        for name, words in commands.items():
            started = time.perf_counter()
            subprocess.run([COMMAND, *map(str, words)], env=environment, stdout=subprocess.DEVNULL, check=True)
            yield name, time.perf_counter() - started
