"""Each module here is a scenario: a docstring, whose first line is its title, and `run(bench: Bench)`."""
