"""Times the contenders, each run in a new process, and compares their answers."""

import csv
import math
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from workloads import Workload

KELIR = "kelir"
GNU_TIME = Path("/usr/bin/time")
PEER_SCRIPT = Path(__file__).resolve().with_name("peers.py")
OUTPACED_FACTOR = 3


@dataclass(frozen=True)
class Answer:
    count: int
    checksum: int | float | None

    def agrees_with(self, other: "Answer") -> bool:
        # A sum of floats depends on the order of adding.
        if isinstance(self.checksum, float) and isinstance(other.checksum, float):
            return self.count == other.count and math.isclose(self.checksum, other.checksum)
        return self == other


@dataclass(frozen=True)
class Timing:
    answer: Answer
    run_seconds: tuple[float, ...]
    peak_mb: float

    @property
    def seconds(self) -> float:
        return statistics.median(self.run_seconds)


@dataclass(frozen=True)
class Failed:
    reason: str


@dataclass(frozen=True)
class TimedOut:
    pass


Outcome = Timing | Failed | TimedOut


@dataclass(frozen=True)
class Comparison:
    workload: Workload
    outcomes: dict[str, Outcome]

    def timings(self) -> dict[str, Timing]:
        return {name: each for name, each in self.outcomes.items() if isinstance(each, Timing)}

    def disagreeing_peers(self) -> dict[str, Timing]:
        timings = self.timings()
        if KELIR not in timings:
            return {}
        ours = timings[KELIR].answer
        return {name: each for name, each in timings.items() if not each.answer.agrees_with(ours)}

    def fastest_peer(self) -> str | None:
        """Among those whose answer is not in dispute."""
        timings, excluded = self.timings(), {KELIR, *self.disagreeing_peers()}
        peers = (name for name in timings if name not in excluded)
        return min(peers, key=lambda name: timings[name].seconds, default=None)

    def speedup(self) -> float | None:
        timings, peer = self.timings(), self.fastest_peer()
        if peer is None or KELIR not in timings:
            return None
        return timings[peer].seconds / timings[KELIR].seconds

    def problems(self) -> list[str]:
        timings = self.timings()
        found = [
            f"{name} failed: {outcome.reason}"
            for name, outcome in self.outcomes.items()
            if isinstance(outcome, Failed)
        ]
        found += [
            f"{name} gave {timing.answer}, but kelir gave {timings[KELIR].answer}"
            for name, timing in self.disagreeing_peers().items()
        ]
        if KELIR not in timings or len(timings) == 1:
            found.append("no answer of kelir's could be checked against another engine's")
        return [f"{self.workload.name}: {problem}" for problem in found]


def parse_checksum(text: str) -> int | float | None:
    if not text:
        return None
    return int(text) if text.isdigit() else float(text)


def kill_group(leader: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(leader, signal.SIGKILL)


def run_once(command: list[str], timeout: float) -> Outcome:
    """Runs a command that prints `n` and `checksum` as CSV, and `seconds` if it times itself."""
    with tempfile.TemporaryDirectory() as scratch:
        # GNU time reports the command's own peak; wait4 here would include this process's.
        peak_kb_file = Path(scratch, "peak")
        start = time.perf_counter()
        process = subprocess.Popen(
            [str(GNU_TIME), "-f", "%M", "-o", str(peak_kb_file), *command],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
            cwd=scratch,  # DuckDB spills to its working directory.
            process_group=0,
        )
        # A wait with a timeout polls, which would add to short times.
        deadline = threading.Timer(timeout, kill_group, [process.pid])
        deadline.start()
        try:
            output, errors = process.communicate()
            seconds = time.perf_counter() - start
        finally:
            deadline.cancel()
            # Ctrl-C does not reach another process group.
            if process.poll() is None:
                kill_group(process.pid)
        if seconds >= timeout:
            return TimedOut()
        if process.returncode:
            return Failed(f"exit {process.returncode}: {' '.join(errors.split())[-300:]}")
        peak_mb = int(peak_kb_file.read_text()) / 1024
    try:
        (row,) = csv.DictReader(output.splitlines(), restval="")
        answer = Answer(int(row["n"]), parse_checksum(row["checksum"]))
        return Timing(answer, (float(row.get("seconds", seconds)),), peak_mb)
    except (KeyError, ValueError):
        return Failed(f"printed no answer: {output[:300]!r}")


def merge(earlier: Timing, latest: Outcome) -> Outcome:
    if not isinstance(latest, Timing):
        return latest
    if not latest.answer.agrees_with(earlier.answer):
        return Failed(f"one run gave {earlier.answer}, another {latest.answer}")
    peak_mb = max(earlier.peak_mb, latest.peak_mb)
    return Timing(earlier.answer, earlier.run_seconds + latest.run_seconds, peak_mb)


def worth_repeating(first_round: Comparison) -> list[str]:
    """Those that answered, less the peers too slow to turn out the fastest."""
    timings, fastest = first_round.timings(), first_round.fastest_peer()
    limit = OUTPACED_FACTOR * timings[fastest].seconds if fastest else math.inf
    return [name for name, timing in timings.items() if name == KELIR or timing.seconds <= limit]


def compare(
    workload: Workload, tables: dict[str, Path], kelir: Path, runs: int, timeout: float
) -> Comparison:
    sources = [f"{name}={file}" for name, file in tables.items()]
    table_options = [f"--table={source}" for source in sources]
    commands = {KELIR: [str(kelir), "query", "--format", "csv", *table_options, "--", workload.sql]}
    for peer in workload.peers:
        commands[peer] = [sys.executable, "-B", str(PEER_SCRIPT), peer, workload.name, *sources]

    # Otherwise the first contender alone would pay for the disk.
    for file in tables.values():
        file.read_bytes()

    outcomes = {name: run_once(command, timeout) for name, command in commands.items()}
    turns = worth_repeating(Comparison(workload, outcomes))
    for _ in range(runs - 1):
        # Rotated, so that a drift in the machine's speed hits all alike.
        turns = turns[1:] + turns[:1]
        for name in turns:
            if isinstance(earlier := outcomes[name], Timing):
                outcomes[name] = merge(earlier, run_once(commands[name], timeout))
    return Comparison(workload, outcomes)
