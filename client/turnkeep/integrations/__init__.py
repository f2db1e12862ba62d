"""Turnkeep as the memory of an agent framework. Each module needs the extra of its name."""
