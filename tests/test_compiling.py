import subprocess
import sys

INNER = """
from featsift.compiling import kernel

@kernel(inner=True)
def inner():
    return {}
"""
OUTER = """
from featsift.compiling import kernel
from inner import inner

@kernel()
def outer():
    return inner()
"""


def test_a_cached_kernel_follows_an_edit_to_the_one_it_calls(tmp_path):
    (tmp_path / "outer.py").write_text(OUTER)
    script = "from outer import outer; print(outer(), len(outer.stats.cache_hits))"
    printed = []
    for value in (1, None, 22):
        if value:
            (tmp_path / "inner.py").write_text(INNER.format(value))
        printed.append(
            subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path).split()
        )
    assert printed == [[b"1", b"0"], [b"1", b"1"], [b"22", b"0"]]
