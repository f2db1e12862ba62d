# Generated from ../_async by client/generate_sync.py. Do not edit.
"""The code that makes calls. `_async` is written, and `_sync` is generated from it."""
