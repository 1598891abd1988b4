"""Sizes past which input is refused. They are far above real use, and `docs/limits.md` states them."""

MAX_TEXT_CHARACTERS = 10_000_000
MAX_TERM_UNITS = 64
MAX_CLASSES = 5_000
MAX_SAMPLE_WEIGHT = 10**9
MAX_MODEL_BYTES = 256 * 2**20
MAX_MODEL_NESTING = 16
MAX_MODEL_WEIGHTS = 100_000_000
