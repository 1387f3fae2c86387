"""Timing engines by turns, so that a noisy spell on the machine slows them all."""

import json
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
PHOTOS = sorted((ROOT / "samples").glob("*.jpg"))
TURN_SECONDS = 0.15
# Some engines' threads spin for a while after a run, and would take a core from the next.
PAUSE_SECONDS = 0.1

Timed = Callable[[], float]
"""Runs once, and gives its milliseconds."""


def timed(run: Callable[..., object], *arguments: object) -> Timed:
    def once() -> float:
        start = time.perf_counter()
        run(*arguments)
        return (time.perf_counter() - start) * 1000

    return once


def take_turns(engines: Mapping[str, Timed], turns: int) -> dict[str, float]:
    """Each engine's median. Where a turn has several runs, the first only warms the caches."""
    times: dict[str, list[float]] = {name: [] for name in engines}
    for _ in range(turns):
        for name, engine in engines.items():
            time.sleep(PAUSE_SECONDS)
            runs, end = [], time.perf_counter() + TURN_SECONDS
            while time.perf_counter() < end:
                runs.append(engine())
            times[name] += runs[1:] or runs
    return {name: median(runs) for name, runs in times.items()}


def build() -> dict[str, str]:
    """The paths of the programs and of the worker, by name."""
    command = ["cargo", "build", "--release", "--bins", "--bench=worker", "--message-format=json"]
    lines = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout
    built = (line for line in map(json.loads, lines.splitlines()) if line.get("executable"))
    return {line["target"]["name"]: line["executable"] for line in built}


@contextmanager
def worker(program: str, *arguments: object) -> Iterator[Callable[[str], Any]]:
    """See `worker/main.rs` for its arguments and for what it can be asked."""
    command, pipe = [program, *map(str, arguments)], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as process:

        def ask(request: str) -> Any:
            assert process.stdin and process.stdout
            print(request, file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield ask
