"""Times denscan beside its peers. Run `python -m bench --help` in a clone."""
