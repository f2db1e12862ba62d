"""How often LoCoMo's evidence is in a 2,000-token context, by words alone and with embeddings"""

import importlib.util
import os
from pathlib import Path

from tests.load import evidence
from tests.load.bench import Bench

MODEL = "Xenova/all-MiniLM-L6-v2"


def run(bench: Bench) -> None:
    if not (data := os.environ.get("TURNKEEP_TEST_DATA")):
        bench.report.note("Skipped: TURNKEEP_TEST_DATA does not name the folder of public data sets.")
        return
    servers = {"words": ((), 78)}
    if importlib.util.find_spec("onnxruntime"):
        servers[f"words and {MODEL}"] = ("--embedding-model", MODEL), 83
    else:
        bench.report.note("Embeddings are skipped: the `embeddings` extra is not installed.")
    for name, (flags, target) in servers.items():
        figures = evidence.run(Path(data), bench.turnkeep(*flags).address, bench.tenant.key)
        bench.report.note(
            f"{figures['questions']} questions; the window alone holds {figures['window']:.1%}."
        )
        bench.report.ratio(f"evidence held, by {name}", 100 * figures["recall"], at_least=target, unit="%")
