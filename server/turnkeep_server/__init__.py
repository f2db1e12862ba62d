"""The Turnkeep server."""
