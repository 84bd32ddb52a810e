"""Benchmarks. Each runs as `python -m bench.NAME`, and prints its figures beside their targets."""

import os

# One thread for us and for every peer, set before NumPy loads.
for _variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
    os.environ[_variable] = "1"
# As after any install by pip, no process should have to compile what it imports.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
