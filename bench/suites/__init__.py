"""One module per table of docs/benchmarks.md, each with a `rows()` generator."""
