"""The operations, and the cache that they share."""
