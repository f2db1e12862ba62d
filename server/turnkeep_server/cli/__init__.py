"""Commands, settings, wiring and shutdown."""
