"""Each module takes a corpora folder, and prints Markdown tables for the manual."""

import os

# Peers and termsift alike get one thread, unless a benchmark asks for more.
for _name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "POLARS_MAX_THREADS"):
    os.environ.setdefault(_name, "1")
