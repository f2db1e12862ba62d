"""The Turnkeep client."""
