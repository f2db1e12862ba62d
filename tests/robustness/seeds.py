"""TURNKEEP_TEST_SEEDS is one seed, or a range such as 1-50."""

import os

_first, _, _last = os.environ.get("TURNKEEP_TEST_SEEDS", "1").partition("-")
SEEDS = range(int(_first), int(_last or _first) + 1)
