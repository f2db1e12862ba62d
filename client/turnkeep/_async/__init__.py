"""The code that makes calls. `_async` is written, and `_sync` is generated from it."""
