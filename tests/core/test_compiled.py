import errno

import numba
import pytest
from numba.core.caching import IndexDataCacheFile

from termsift.core import progress
from termsift.core.compiled import kernel
from termsift.core.progress import COMPILING
from termsift.core.threads import map_threads


def double(number):
    return 2 * number


class Stages(progress.Listener, list):
    def advance(self, stage, done, total):
        self.append(stage)


def has_to_compile(number=21):
    """Run the kernel as a new process would, and in threads, which must report too."""
    stages = Stages()
    with progress.listening(stages):
        assert map_threads(kernel(double), [number, number], 2) == [2 * number] * 2
    return COMPILING in stages


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    return tmp_path


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize("share_left", [0, 0.5])
def test_a_truncated_cache_is_compiled_again_and_mended(cache, pattern, share_left):
    assert [has_to_compile(), has_to_compile()] == [True, False]
    (path,) = cache.rglob(pattern)
    path.write_bytes(path.read_bytes()[: int(share_left * path.stat().st_size)])
    assert [has_to_compile(), has_to_compile()] == [True, False]


def test_code_saved_under_another_signature_is_not_used(cache):
    assert [has_to_compile(21), has_to_compile(0.25)] == [True, True]
    for_integers, for_floats = sorted(cache.rglob("*.nbc"))
    for_floats.write_bytes(for_integers.read_bytes())
    assert [has_to_compile(0.25), has_to_compile(0.25)] == [True, False]


@pytest.mark.parametrize("is_damaged", [False, True])
def test_a_cache_that_cannot_be_written_is_done_without(cache, monkeypatch, is_damaged):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    if is_damaged:
        has_to_compile()
        next(cache.rglob("*.nbi")).write_bytes(b"")
    monkeypatch.setattr(IndexDataCacheFile, "_open_for_write", fail)
    assert [has_to_compile(), has_to_compile()] == [True, True]
