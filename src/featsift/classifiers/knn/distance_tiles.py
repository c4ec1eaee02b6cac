"""Distances between tiles of 16 rows, in SIMD registers.

A tile is a float array (columns, LANES), numeric columns first; unused lanes hold NaN. A strip
is STRIP rows of one tile against all of another. numba does not keep such a block of sums in
registers by itself, so the inner steps are written as LLVM vector code, which compiles for
any processor.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from featsift._core.arrays import Floats, Ints
from featsift._core.compiling import kernel

LANES = 16
STRIP = 4
# Columns are summed this many at a time, which keeps the rounding error small on wide tables.
BLOCK = 128

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INDEX = ir.IntType(64)


@kernel()
def pack_tiles(by_column: Floats, columns: Ints, slots: Ints) -> Floats:
    """Gather (tiles, columns, LANES) from a (columns, rows) table. Slot -1 is an unused lane."""
    tiles = np.empty((len(slots) // LANES, len(columns), LANES), by_column.dtype)
    for position in range(len(columns)):
        values = by_column[columns[position]]
        for tile in range(len(tiles)):
            for lane in range(LANES):
                row = slots[tile * LANES + lane]
                tiles[tile, position, lane] = values[np.uint32(row)] if row >= 0 else np.nan
    return tiles


def _address(builder: Any, array: Any, offset: Any, step: int = 0) -> Any:
    return builder.gep(array.data, [builder.add(offset, _INDEX(step))])


def _vector_pointer(builder: Any, pointer: Any, array: Any) -> Any:
    return builder.bitcast(pointer, ir.VectorType(array.data.type.pointee, LANES).as_pointer())


def _load(builder: Any, array: Any, offset: Any, step: int = 0) -> Any:
    pointer = _address(builder, array, offset, step)
    return builder.load(_vector_pointer(builder, pointer, array), align=4)


def _broadcast(builder: Any, array: Any, offset: Any, step: int) -> Any:
    value = builder.load(_address(builder, array, offset, step))
    blank = ir.Constant(ir.VectorType(value.type, LANES), ir.Undefined)
    first = builder.insert_element(blank, value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, blank, ir.VectorType(ir.IntType(32), LANES)(None))


def _call(builder: Any, name: str, *arguments: Any) -> Any:
    kind = arguments[0].type
    suffix, signature = (
        f"v{LANES}{kind.element.intrinsic_name}",
        ir.FunctionType(kind, [kind] * len(arguments)),
    )
    return builder.call(
        cgutils.get_or_insert_function(builder.module, signature, f"{name}.{suffix}"), arguments
    )


def _add_product(builder: Any, total: Any, own: Any, others: Any) -> Any:
    return _call(builder, "llvm.fmuladd", own, others, total)


def _add_square(builder: Any, total: Any, own: Any, others: Any) -> Any:
    difference = builder.fsub(own, others)
    return _call(builder, "llvm.fmuladd", difference, difference, total)


def _add_absolute(builder: Any, total: Any, own: Any, others: Any) -> Any:
    return builder.fadd(total, _call(builder, "llvm.fabs", builder.fsub(own, others)))


def _add_mismatch(builder: Any, total: Any, own: Any, others: Any) -> Any:
    size, one = _call(builder, "llvm.fabs", builder.fsub(own, others)), total.type([1.0] * LANES)
    return builder.fadd(total, builder.select(builder.fcmp_ordered("<", one, size), one, size))


def _arrays(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    return [
        context.make_array(kind)(context, builder, value)
        if isinstance(kind, types.Array)
        else value
        for kind, value in zip(signature.args, values, strict=True)
    ]


def _zeros(builder: Any, tiles: Any) -> list[Any]:
    zero = ir.VectorType(tiles.data.type.pointee, LANES)(None)
    return [cgutils.alloca_once_value(builder, zero) for _ in range(STRIP)]


def _as_float32(builder: Any, total: Any) -> Any:
    value = builder.load(total)
    return value if value.type == _FLOATS else builder.fptrunc(value, _FLOATS)


def _accumulate(
    builder: Any, tiles: Any, strip: Any, first: Any, last: Any, add: Any, sums: Any
) -> None:
    """Add the terms of columns `first` to `last`, for the strip (tile, row, other tile)."""
    (a, row, b), size = strip, builder.mul(builder.extract_value(tiles.shape, 1), _INDEX(LANES))
    left, right = builder.add(builder.mul(a, size), row), builder.mul(b, size)
    with cgutils.for_range(builder, last, start=first) as loop:
        offset = builder.mul(loop.index, _INDEX(LANES))
        others = _load(builder, tiles, builder.add(right, offset))
        for step, total in enumerate(sums):
            own = _broadcast(builder, tiles, builder.add(left, offset), step)
            builder.store(add(builder, builder.load(total), own, others), total)


def _store(builder: Any, out: Any, rows: list[Any]) -> None:
    for step, row in enumerate(rows):
        pointer = _vector_pointer(builder, _address(builder, out, _INDEX(step * LANES)), out)
        builder.store(row, pointer, align=4)


def _larger(builder: Any, first: Any, second: Any) -> Any:
    """`second` if it is NaN."""
    return builder.select(builder.fcmp_ordered(">", first, second), first, second)


def _strip_distances(
    typing: Any, tiles: Any, a: Any, row: Any, b: Any, n_numeric: Any, power: Any, out: Any
) -> Any:
    """Fill `out` (STRIP * LANES) with distances from rows `row`... of tile `a` to tile `b`.

    A distance is the sum of abs(difference) ** power, for power 1 or 2, plus category mismatches.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        tiles, a, row, b, n_numeric, power, out = _arrays(context, builder, signature, values)
        n_columns = builder.extract_value(tiles.shape, 1)
        totals, sums = _zeros(builder, tiles), _zeros(builder, tiles)
        ends = {
            each: builder.select(
                builder.icmp_signed("==", power, _INDEX(each)), n_numeric, _INDEX(0)
            )
            for each in (1, 2)
        }
        for start, stop, add in (
            (_INDEX(0), ends[1], _add_absolute),
            (_INDEX(0), ends[2], _add_square),
            (n_numeric, n_columns, _add_mismatch),
        ):
            with cgutils.for_range_slice(builder, start, stop, _INDEX(BLOCK)) as (first, _):
                last = builder.add(first, _INDEX(BLOCK))
                last = builder.select(builder.icmp_signed("<", last, stop), last, stop)
                _accumulate(builder, tiles, (a, row, b), first, last, add, sums)
                for total, part in zip(totals, sums, strict=True):
                    builder.store(builder.fadd(builder.load(total), builder.load(part)), total)
                    builder.store(part.allocated_type(None), part)
        _store(builder, out, [_as_float32(builder, total) for total in totals])
        return context.get_dummy_value()

    return types.void(tiles, *[types.int64] * 5, out), generate


def _strip_by_products(
    typing: Any, tiles: Any, a: Any, row: Any, b: Any, norms: Any, bounds: Any, out: Any
) -> Any:
    """Squared distances as norms less dot products, for tiles without categories.

    Return whether any pair is within either row's bound, and only then fill `out`.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        tiles, a, row, b, norms, bounds, out = _arrays(context, builder, signature, values)
        sums, n_columns = _zeros(builder, tiles), builder.extract_value(tiles.shape, 1)
        _accumulate(builder, tiles, (a, row, b), _INDEX(0), n_columns, _add_product, sums)
        own, other = builder.add(builder.mul(a, _INDEX(LANES)), row), builder.mul(b, _INDEX(LANES))
        other_norms, other_bounds = _load(builder, norms, other), _load(builder, bounds, other)
        distances, near = [], ir.VectorType(ir.IntType(1), LANES)(None)
        for step, total in enumerate(sums):
            both = builder.fadd(_broadcast(builder, norms, own, step), other_norms)
            distances.append(builder.fsub(both, _as_float32(builder, total)))
            bound = _larger(builder, _broadcast(builder, bounds, own, step), other_bounds)
            near = builder.or_(near, builder.fcmp_ordered("<=", distances[-1], bound))
        bits = builder.bitcast(near, ir.IntType(LANES))
        any_near = builder.icmp_unsigned("!=", bits, bits.type(0))
        with builder.if_then(any_near):
            _store(builder, out, [_larger(builder, _FLOATS(None), each) for each in distances])
        return any_near

    return types.boolean(tiles, *[types.int64] * 3, norms, bounds, out), generate


def _strip_hits(typing: Any, distances: Any, bounds: Any, parts: Any, own: Any, other: Any) -> Any:
    """Return two bit sets over a strip: pairs within the first row's bound, and the second's.

    `own` and `other` are the first slots of the strip and of the tile. Pairs that share a part
    are left out.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        distances, bounds, parts, own, other = _arrays(context, builder, signature, values)
        other_bounds, other_parts = _load(builder, bounds, other), _load(builder, parts, other)
        hits = [_INDEX(0), _INDEX(0)]
        for step in range(STRIP):
            row = _load(builder, distances, _INDEX(step * LANES))
            apart = builder.icmp_signed("!=", _broadcast(builder, parts, own, step), other_parts)
            for side, bound in enumerate((_broadcast(builder, bounds, own, step), other_bounds)):
                near = builder.and_(apart, builder.fcmp_ordered("<=", row, bound))
                bits = builder.zext(builder.bitcast(near, ir.IntType(LANES)), _INDEX)
                hits[side] = builder.or_(hits[side], builder.shl(bits, _INDEX(step * LANES)))
        return context.make_tuple(builder, signature.return_type, hits)

    pair = types.UniTuple(types.int64, 2)
    return pair(distances, bounds, parts, types.int64, types.int64), generate


strip_distances = intrinsic(_strip_distances)
strip_by_products = intrinsic(_strip_by_products)
strip_hits = intrinsic(_strip_hits)
