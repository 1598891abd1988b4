"""Run the store's tests with another build of SQLite: python -m scripts.check_sqlite libsqlite3.so.0"""

import ctypes
import os
import sys

STORE_TESTS = [f"tests/labelling/test_{name}.py" for name in ("store", "file", "asking", "session")]


def main(path):
    library = ctypes.CDLL(path, ctypes.RTLD_GLOBAL)
    library.sqlite3_libversion.restype = ctypes.c_char_p
    version = library.sqlite3_libversion().decode()

    # Python's module may name functions of a later SQLite, which termsift never calls.
    flags = sys.getdlopenflags()
    sys.setdlopenflags(os.RTLD_LAZY)
    import sqlite3

    sys.setdlopenflags(flags)
    if sqlite3.sqlite_version != version:
        sys.exit(f"This Python keeps its own SQLite {sqlite3.sqlite_version}, and does not use {version}.")

    import pytest

    print(f"Testing with SQLite {version}.")
    sys.exit(pytest.main(STORE_TESTS))


if __name__ == "__main__":
    main(sys.argv[1])
