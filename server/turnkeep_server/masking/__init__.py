"""Hides emails, phone numbers, card numbers and secrets. Pure, and linear in the size of its input."""

from turnkeep_server.masking.messages import mask_message
from turnkeep_server.masking.patterns import unwrapped
from turnkeep_server.masking.texts import masked

__all__ = ["mask_message", "masked", "unwrapped"]
