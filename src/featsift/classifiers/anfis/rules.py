"""A fitted fuzzy system as text, in the user's names and units."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from featsift._core.arrays import Floats
from featsift.classifiers.anfis.inputs import Layout
from featsift.classifiers.anfis.system import System

type Categories = Mapping[str, Sequence[Any]]


def describe(
    system: System,
    layout: Layout,
    names: Sequence[str],
    classes: Sequence[Any],
    categories: Categories,
    max_terms: int | None,
) -> str:
    premises, n_inputs = system["premises"], layout["n_rule_inputs"]
    labels = [_label(layout, at, names, categories) for at in range(len(layout["columns"]))]
    slopes, shifts = _printed_units(layout)
    usual = premises["centres"].mean(axis=0)
    lines = []
    for rule, (centres, widths) in enumerate(
        zip(premises["centres"], premises["widths"], strict=True)
    ):
        shown = _largest(np.abs(centres - usual) / widths, max_terms)
        conditions = [
            _condition(layout, at, names, labels[at], centres[at], widths[at]) for at in shown
        ]
        conditions += [f"{n_inputs - len(shown)} more conditions"] * (len(shown) < n_inputs)
        lines += [f"Rule {rule + 1}", "  IF   " + "\n  AND  ".join(conditions)]
        for label, terms in zip(classes, system["consequents"][rule].T, strict=True):
            shown = _largest(np.abs(terms[:-1]) * widths, max_terms)
            total = _sum(terms[:-1] * slopes, labels, shown)
            lines.append(f"  THEN score({label}) = {terms[-1] + terms[:-1] @ shifts:.6g}{total}")
    if len(system["offsets"]):
        lines.append("Added to every rule")
        for label, terms in zip(classes, system["offsets"].T, strict=True):
            total = _sum(terms, labels[n_inputs:], _largest(np.abs(terms), max_terms))
            lines.append(f"  score({label}):{total}")
    return "\n".join(lines)


def _largest(sizes: Floats, count: int | None) -> list[int]:
    return sorted(np.argsort(-sizes, kind="stable")[:count].tolist())


def _sum(coefficients: Floats, labels: Sequence[str], shown: Sequence[int]) -> str:
    terms = [
        f" {'-' if coefficients[at] < 0 else '+'} {abs(coefficients[at]):.6g}*{labels[at]}"
        for at in shown
    ]
    hidden = len(coefficients) - len(shown)
    return "".join(terms) + (f" + {hidden} more terms" if hidden else "")


def _label(layout: Layout, at: int, names: Sequence[str], categories: Categories) -> str:
    column, code = int(layout["columns"][at]), layout["codes"][at]
    name = names[column]
    if np.isnan(code):
        return f"rank({name})" if column in layout["scaler"].knots else name
    known = categories.get(name, ())
    return f"[{name} is {known[int(code)] if 0 <= code < len(known) else format(code, 'g')}]"


def _printed_units(layout: Layout) -> tuple[Floats, Floats]:
    """An input is slope * (what its label stands for) + shift."""
    scaler, columns = layout["scaler"], layout["columns"][: layout["n_rule_inputs"]]
    slopes = 1 / scaler.span[columns]
    return slopes, -scaler.offset[columns] * slopes - layout["means"]


def _condition(
    layout: Layout, at: int, names: Sequence[str], label: str, centre: float, width: float
) -> str:
    if not np.isnan(layout["codes"][at]):
        return f"{label} is near {centre:.2f} (give or take {width:.2f})"
    scaler, column = layout["scaler"], int(layout["columns"][at])
    scaled = centre + layout["means"][at] + np.array([-width, 0, width])
    if column in scaler.knots:
        low, middle, high = np.interp(scaled, *scaler.knots[column][::-1])
    else:
        low, middle, high = scaled * scaler.span[column] + scaler.offset[column]
    return f"{names[column]} is near {middle:.6g} ({low:.6g} to {high:.6g})"
