"""Writes the results as a Markdown table and as JSON, with the versions and the machine."""

import json
import os
import platform
import re
import subprocess
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path

from measure import KELIR, OUTPACED_FACTOR, Comparison, Failed, Outcome, TimedOut, Timing


@dataclass(frozen=True)
class Settings:
    runs: int
    scale: float
    seed: int
    timeout: float


@dataclass(frozen=True)
class Machine:
    cpu: str
    cores: int
    memory_gb: float


def this_machine() -> Machine:
    model = re.search(r"^model name\s*: (.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return Machine(
        cpu=model[1] if model else platform.machine(),
        cores=len(os.sched_getaffinity(0)),
        memory_gb=round(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30, 1),
    )


def peers_of(comparisons: list[Comparison]) -> list[str]:
    return list(dict.fromkeys(peer for each in comparisons for peer in each.workload.peers))


def engine_versions(kelir: Path, peers: list[str]) -> dict[str, str]:
    banner = subprocess.run([kelir, "--version"], capture_output=True, text=True, check=False)
    return {
        KELIR: banner.stdout.strip().removeprefix("kelir ") or "unknown",
        **{peer: version(peer.lower()) for peer in peers},
        "Python": platform.python_version(),
    }


def time_cell(comparison: Comparison, engine: str) -> str:
    match comparison.outcomes.get(engine):
        case Timing() as timing:
            disputed = engine in comparison.disagreeing_peers()
            return f"{timing.seconds:.3f}{' (disagrees)' if disputed else ''}"
        case TimedOut():
            return "timed out"
        case Failed():
            return "failed"
        case None:
            return ""


def speedup_cell(comparison: Comparison) -> str:
    speedup = comparison.speedup()
    return "" if speedup is None else f"{speedup:.1f}\N{MULTIPLICATION SIGN}"


def progress_line(comparison: Comparison) -> str:
    times = ", ".join(f"{name} {time_cell(comparison, name)}" for name in comparison.outcomes)
    return f"{comparison.workload.name}: {times}; speed-up {speedup_cell(comparison) or 'unknown'}"


def table(comparisons: list[Comparison]) -> str:
    peers = peers_of(comparisons)
    header = ["Workload", "kelir, s", "kelir, MB", *(f"{peer}, s" for peer in peers), "Speed-up"]
    lines = [f"| {' | '.join(header)} |", "|---|" + "--:|" * (len(header) - 1)]
    for comparison in comparisons:
        ours = comparison.timings().get(KELIR)
        cells = [
            comparison.workload.name,
            time_cell(comparison, KELIR),
            f"{ours.peak_mb:.0f}" if ours else "",
            *(time_cell(comparison, peer) for peer in peers),
            speedup_cell(comparison),
        ]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def markdown(
    comparisons: list[Comparison], settings: Settings, versions: dict[str, str], machine: Machine
) -> str:
    paragraphs = [
        "# kelir beside other engines",
        table(comparisons),
        "\n".join(f"- {problem}" for each in comparisons for problem in each.problems()),
        f"Scale {settings.scale:g}, seed {settings.seed}; the median of {settings.runs}."
        " MB is the peak resident memory. The speed-up is over the fastest other engine.\n"
        f"An engine over {OUTPACED_FACTOR} times slower than that one is run once,"
        f" and a process stops after {settings.timeout:g} seconds.\n"
        "kelir's time includes starting its process; the others' leave out starting Python and"
        " loading libraries.",
        f"Versions: {', '.join(f'{name} {number}' for name, number in versions.items())}.",
        f"Machine: {machine.cpu}, {machine.cores} cores, {machine.memory_gb} GB.",
    ]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def outcome_record(outcome: Outcome) -> dict[str, object]:
    match outcome:
        case Timing():
            return {"status": "answered", "seconds": outcome.seconds, **asdict(outcome)}
        case TimedOut():
            return {"status": "timed out"}
        case Failed():
            return {"status": "failed", "reason": outcome.reason}


def comparison_record(comparison: Comparison) -> dict[str, object]:
    return {
        "name": comparison.workload.name,
        "layers": comparison.workload.layers,
        "sql": comparison.workload.sql,
        "engines": {name: outcome_record(each) for name, each in comparison.outcomes.items()},
        "fastest_peer": comparison.fastest_peer(),
        "speedup": comparison.speedup(),
        "problems": comparison.problems(),
    }


def write(comparisons: list[Comparison], settings: Settings, kelir: Path, out: Path) -> None:
    versions, machine = engine_versions(kelir, peers_of(comparisons)), this_machine()
    record = {
        "settings": asdict(settings),
        "versions": versions,
        "machine": asdict(machine),
        "workloads": [comparison_record(each) for each in comparisons],
    }
    (out / "engines.json").write_text(json.dumps(record, indent=2) + "\n")
    (out / "engines.md").write_text(markdown(comparisons, settings, versions, machine), "utf-8")
