"""Token counts for providers that publish no tokenizer, as multiples of `o200k_base`."""

from typing import NamedTuple


class Estimate(NamedTuple):
    """A context costs `ceil(factor * its o200k_base count) + overhead`."""

    factor: float
    overhead: int


# Set at the top of what recorded requests show, because a count that is too low overflows the model's window.
ESTIMATES = {
    "anthropic": Estimate(factor=1.4, overhead=16),
    "gemini": Estimate(factor=1.25, overhead=0),
}
