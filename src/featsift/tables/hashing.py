"""Find identical rows and identical columns by 64-bit hashes."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from featsift._core.arrays import Array, Ints
from featsift.tables.frames import factorize, plain_blocks, split_plain


def row_ids(frame: pd.DataFrame) -> Ints:
    """Number rows from 0 by first appearance. Rows with identical values share a number."""
    salts = _salts(frame.shape[1])
    hashes = np.zeros(len(frame), dtype=np.uint64)
    for positions, bits in bit_blocks(frame):
        hashes += _mix(bits + salts[positions, None]).sum(axis=0)
    ids: Ints = pd.factorize(hashes)[0]
    return ids


def column_hashes(bits: Array) -> Array:
    """One hash for each column of a block from `bit_blocks`."""
    hashes: Array = _mix(bits + _salts(bits.shape[1])).sum(axis=1)
    return hashes


def bit_blocks(frame: pd.DataFrame) -> Iterator[tuple[Ints, Array]]:
    """Yield (positions, columns x rows of uint64) in which equal values have equal bits."""
    plain, others = split_plain(frame)
    for positions, values in plain_blocks(frame, plain):
        # Floats let a column of integers match its float copy, while they are exact.
        if values.dtype.kind in "iu" and values.size and _exceeds_floats(values):
            yield positions, values.astype(np.uint64)
            continue
        floats = np.add(values, 0.0, dtype=np.float64)  # Adding zero turns -0.0 into 0.0.
        floats[np.isnan(floats)] = np.nan
        yield positions, floats.view(np.uint64)
    for position in others:
        codes = factorize(frame.iloc[:, position])[0]
        yield np.array([position]), codes.astype(np.uint64)[None, :]


def _exceeds_floats(values: Array) -> bool:
    return max(int(values.max()), -int(values.min())) > 2**53


def _salts(count: int) -> Array:
    return np.random.PCG64(0).random_raw(count)


def _mix(bits: Array) -> Array:
    """Scramble in place, so that sums of hashes do not cancel."""
    for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        bits ^= bits >> np.uint64(32)
        bits *= np.uint64(multiplier)
    bits ^= bits >> np.uint64(29)
    return bits
