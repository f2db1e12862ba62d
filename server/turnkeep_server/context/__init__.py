"""Building a context: pure functions of a conversation and the options."""
