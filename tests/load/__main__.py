"""Runs benchmark scenarios against a private PostgreSQL cluster on this machine."""

import argparse
import importlib
import pkgutil
import sys
import tempfile
from pathlib import Path

import grpc

from tests.load import scenarios
from tests.load.bench import Bench
from tests.load.report import BenchError, Report
from turnkeep_server.store.cluster import private_cluster


def main() -> int:
    known = [module.name for module in pkgutil.iter_modules(scenarios.__path__)]
    parser = argparse.ArgumentParser(prog="python -m tests.load", description=__doc__)
    parser.add_argument("scenarios", nargs="*", metavar="SCENARIO", help=f"default: {', '.join(known)}")
    parser.add_argument("--quick", action="store_true", help="only check that the scenarios work")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures to this file")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.scenarios if name not in known]:
        parser.error(f"no scenario is named {unknown[0]!r}; choose from {', '.join(known)}")

    report = Report(quick=arguments.quick)
    with tempfile.TemporaryDirectory(prefix="turnkeep-bench-") as folder:
        for name in dict.fromkeys(arguments.scenarios or known):
            scenario = importlib.import_module(f"{scenarios.__name__}.{name}")
            report.begin(name, scenario.__doc__.splitlines()[0])
            # A cluster each, so that no scenario pays for vacuuming another's rows.
            home = Path(folder, name)
            home.mkdir()
            try:
                with private_cluster(home / "cluster") as url, Bench(home, url, report) as bench:
                    scenario.run(bench)
            except (BenchError, grpc.RpcError) as error:
                report.fail(str(error))
            if arguments.json:
                report.write(arguments.json)
    return 0 if report.conclude() else 1


if __name__ == "__main__":
    sys.exit(main())
