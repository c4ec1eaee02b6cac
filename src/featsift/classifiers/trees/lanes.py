"""The search for the best cut in eight columns at once, in vector registers."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

LANES = 8

_WHOLE, _REAL = ir.VectorType(ir.IntType(32), LANES), ir.VectorType(ir.FloatType(), LANES)
_PAIRS = ir.VectorType(ir.IntType(32), 2 * LANES)


@intrinsic  # type: ignore[untyped-decorator]
def scan_lanes(
    typing: Any, cells: Any, first: Any, stop: Any, terms: Any, gains: Any, cuts: Any
) -> Any:
    """Fill `gains` and `cuts` with each lane's best cut, adding up bins `first` to `stop`.

    `cells` holds (bins, lanes) pairs of weight and gradient. `terms` is the node's weight, its
    mean gradient, the least weight of a side and the L2 penalty. With no cut, the gain is 0.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def data(position: int, kind: Any) -> Any:
            array = context.make_array(signature.args[position])(context, builder, values[position])
            return builder.bitcast(array.data, kind.as_pointer())

        def spread(value: Any, kind: Any) -> Any:
            one = builder.insert_element(kind(ir.Undefined), value, ir.IntType(32)(0))
            return builder.shuffle_vector(one, one, _WHOLE([0] * LANES))

        weight, mean, least, l2 = (
            spread(each, _REAL) for each in cgutils.unpack_tuple(builder, values[3])
        )
        sums, best, where = (
            cgutils.alloca_once_value(builder, kind(None)) for kind in (_PAIRS, _REAL, _WHOLE)
        )
        with cgutils.for_range_slice(builder, values[1], values[2], values[1].type(1)) as (at, _):
            cell = builder.load(builder.gep(data(0, _PAIRS), [at]), align=8)
            builder.store(total := builder.add(builder.load(sums), cell), sums)
            low, gradient = (
                builder.sitofp(
                    builder.shuffle_vector(total, total, _WHOLE(list(range(i, 16, 2)))), _REAL
                )
                for i in (0, 1)
            )
            high, excess = (
                builder.fsub(weight, low),
                builder.fsub(gradient, builder.fmul(low, mean)),
            )
            left, right = builder.fadd(low, l2), builder.fadd(high, l2)
            spread_out = builder.fmul(builder.fmul(excess, excess), builder.fadd(left, right))
            gain = builder.fdiv(spread_out, builder.fmul(left, right))
            allowed = builder.and_(
                *(builder.fcmp_ordered(">=", side, least) for side in (low, high))
            )
            better = builder.and_(allowed, builder.fcmp_ordered(">", gain, builder.load(best)))
            here = spread(builder.trunc(at, ir.IntType(32)), _WHOLE)
            builder.store(builder.select(better, gain, builder.load(best)), best)
            builder.store(builder.select(better, here, builder.load(where)), where)
        builder.store(builder.load(best), data(4, _REAL), align=4)
        builder.store(builder.load(where), data(5, _WHOLE), align=4)

    return types.void(cells, types.intp, types.intp, terms, gains, cuts), emit
