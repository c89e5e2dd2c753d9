"""Benchmarks of fastslda beside its peers. ``python -m bench --help`` lists them."""
