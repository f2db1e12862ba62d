"""Prints figures as they arrive, and keeps them for the JSON file."""

import json
import os
import platform
from collections.abc import Mapping
from pathlib import Path

import psutil


class BenchError(Exception):
    """A scenario did not measure what it claims to, as when a call failed."""


class Report:
    def __init__(self, *, quick: bool) -> None:
        self.quick = quick
        self._scenarios: dict[str, dict] = {}
        self._machine = {
            "system": f"{platform.system()} {platform.machine()}",
            "cores": psutil.cpu_count(),
            "memory_gb": round(psutil.virtual_memory().total / 2**30),
            "python": platform.python_version(),
            "load_average": round(os.getloadavg()[0], 2),
        }
        print(", ".join(f"{name} {value}" for name, value in self._machine.items()), flush=True)

    def begin(self, name: str, title: str) -> None:
        self._current = self._scenarios[name] = {"title": title, "tables": [], "ratios": [], "notes": []}
        print(f"\n== {name}: {title}", flush=True)

    def note(self, text: str) -> None:
        self._current["notes"].append(text)
        print(text, flush=True)

    def table(self, rows: Mapping[str, Mapping[str, float]]) -> None:
        """Takes figures by row and then by column. The first row names the columns."""
        self._current["tables"].append(rows)
        columns = list(next(iter(rows.values())))
        lines = [["", *columns]]
        lines += [[name, *(_figure(row[column]) for column in columns)] for name, row in rows.items()]
        first, *widths = (max(map(len, cells)) for cells in zip(*lines, strict=True))
        for name, *cells in lines:
            print(name.ljust(first), *map(str.rjust, cells, widths), sep="  ", flush=True)

    def ratio(
        self,
        name: str,
        value: float,
        *,
        at_least: float | None = None,
        at_most: float | None = None,
        unit: str = "x",
    ) -> None:
        """Shows a figure beside its target, if it has one."""
        met = (at_least is None or value >= at_least) and (at_most is None or value <= at_most)
        self._current["ratios"].append(
            {"name": name, "value": value, "unit": unit, "at_least": at_least, "at_most": at_most, "met": met}
        )
        bounds = {"at least": at_least, "at most": at_most}
        target = ", ".join(f"{words} {bound:g}{unit}" for words, bound in bounds.items() if bound is not None)
        verdict = f" (target: {target}) {'met' if met else 'MISSED'}" if target else ""
        print(f"  {name}: {_figure(value)}{unit}{verdict}", flush=True)

    def fail(self, reason: str) -> None:
        self._current["error"] = reason
        print(f"FAILED: {reason}", flush=True)

    def write(self, path: Path) -> None:
        figures = {"machine": self._machine, "quick": self.quick, "scenarios": self._scenarios}
        path.write_text(json.dumps(figures, indent=2) + "\n")

    def conclude(self) -> bool:
        """Says whether every scenario ran. A missed target is only reported: a busy machine can cause one."""
        failed = [name for name, scenario in self._scenarios.items() if "error" in scenario]
        missed = [
            name
            for name, scenario in self._scenarios.items()
            if not all(ratio["met"] for ratio in scenario["ratios"])
        ]
        print(f"\nFailed: {', '.join(failed) or 'none'}. Missed a target: {', '.join(missed) or 'none'}.")
        if self.quick:
            print("A quick run is too short for its figures to mean much.")
        return not failed


def _figure(value: float | None) -> str:
    if value is None:
        return "-"
    if isinstance(value, int) or abs(value) >= 100:
        return f"{value:,.0f}"
    return f"{value:.1f}" if abs(value) >= 10 else f"{value:.2f}"
