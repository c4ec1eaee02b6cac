import subprocess
import sys

import pytest

INNER = """
from featsift._core.compiling import kernel

@kernel(inner=True)
def inner():
    return {}
"""
OUTER = """
from featsift._core.compiling import kernel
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


@pytest.mark.parametrize("damage", ["empty", "flipped", "unwritable"])
def test_a_damaged_cache_only_costs_the_compiling(damage, tmp_path):
    (tmp_path / "inner.py").write_text(INNER.format(7))
    (tmp_path / "outer.py").write_text(OUTER)
    command = [sys.executable, "-c", "from outer import outer; print(outer())"]
    subprocess.run(command, cwd=tmp_path, check=True)
    cached = list(tmp_path.rglob("*.nbc"))
    assert cached
    for path in cached:
        content = path.read_bytes()
        path.unlink()
        if damage == "unwritable":
            path.mkdir()
        else:
            path.write_bytes(b"" if damage == "empty" else content[:900] + b"!" * 9 + content[909:])
    assert subprocess.check_output(command, cwd=tmp_path) == b"7\n"
