"""The audit: columns that carry nothing, name the row, or give the target away."""

import shlex
from dataclasses import dataclass

import numpy as np
import pandas as pd

from featsift.errors import LeakError
from featsift.tables.audit.identifiers import identifier_reason, may_identify
from featsift.tables.audit.leaks import ClassLeaks, QuantityLeaks
from featsift.tables.frames import plain_blocks, split_plain
from featsift.tables.hashing import bit_blocks, column_hashes, row_ids
from featsift.tables.table import Table

_SHOWN = 10


@dataclass(frozen=True)
class Audit:
    """What `audit` found. `excluded` and `leaks` map column names to reasons."""

    excluded: dict[str, str]
    leaks: dict[str, str]
    # Rows whose features, without the excluded columns and leaks, repeat an earlier row's.
    n_repeated_rows: int
    notes: list[str]

    def raise_on_leak(self) -> None:
        if not self.leaks:
            return
        shown = list(self.leaks)[:_SHOWN]
        found = "; ".join(f"{name!r} {self.leaks[name]}" for name in shown)
        more = f"; and {len(self.leaks) - _SHOWN} more" if len(self.leaks) > _SHOWN else ""
        drop, allow = (
            " ".join(f"{option} {shlex.quote(name)}" for name in shown)
            for option in ("--drop", "--allow")
        )
        raise LeakError(
            f"The target leaks, so any score would be inflated: {found}{more}. Use {drop} to leave "
            f"that out, or {allow} if it is really known before the target is."
        )


def audit(table: Table) -> Audit:
    """Check every column that is not in `table.allowed`. The table itself is not changed."""
    X, names = table.X, table.X.columns.tolist()
    excluded, originals = _constants_and_copies(X, table.allowed)
    rules = (ClassLeaks if table.task == "classification" else QuantityLeaks)(table.y, len(names))

    # Numeric columns are screened in bulk, and only the few that stand out are looked at singly.
    unsettled = np.array([name not in excluded and name not in table.allowed for name in names])
    as_identifier, as_leak = unsettled.copy(), unsettled.copy()
    for positions, values in plain_blocks(X, split_plain(X)[0]) if len(X) > 1 else ():
        as_identifier[positions] &= may_identify([names[i] for i in positions], values)
        as_leak[positions] &= rules.screen(values)
    leaks, suspects = {}, []
    for position in np.flatnonzero(as_identifier | as_leak):
        name, column = names[position], X.iloc[:, position]
        if as_identifier[position] and (reason := identifier_reason(column)):
            excluded[name] = f"identifier: {reason}"
        elif as_leak[position] and (finding := rules.judge(column)):
            if finding.is_leak:
                leaks[name] = finding.reason
            else:
                suspects.append(f"{name!r} {finding.reason}")
    for copy, original in originals.items():
        if original in leaks:  # Dropping only the original would uncover its copy.
            leaks[copy] = leaks[original]
            del excluded[copy]

    ids = row_ids(X.drop(columns=[*excluded, *leaks]))
    n_repeated = len(ids) - int(ids.max()) - 1
    notes = []
    if suspects:
        more = f", as do {len(suspects) - 1} more columns" if len(suspects) > 1 else ""
        notes.append(f"{suspects[0]}{more}. Check that this is known before the target is.")
    in_order = {name: excluded[name] for name in names if name in excluded}
    return Audit(in_order, leaks, n_repeated, notes)


def _constants_and_copies(
    X: pd.DataFrame, allowed: tuple[str, ...]
) -> tuple[dict[str, str], dict[str, str]]:
    """The reasons to exclude such columns, and each copy's original."""
    names = X.columns.tolist()
    hashes, constant = np.zeros(len(names), np.uint64), np.zeros(len(names), bool)
    for positions, bits in bit_blocks(X):
        constant[positions] = (bits == bits[:, :1]).all(axis=1)
        hashes[positions] = column_hashes(bits)
    empty = X.iloc[:1].isna().to_numpy()[0]
    excluded = {names[i]: "empty" if empty[i] else "constant" for i in np.flatnonzero(constant)}
    originals = {}
    coded = set(split_plain(X)[1].tolist())
    earlier: dict[int, list[int]] = {}
    for position in np.flatnonzero(~constant & pd.Series(hashes).duplicated(keep=False)).tolist():
        alike = earlier.setdefault(int(hashes[position]), [])
        # Text is hashed by its codes, which two columns can share without sharing their values.
        equal = (i for i in alike if position not in coded or _same_values(X, i, position))
        if (original := next(equal, None)) is None:
            alike.append(position)
        elif names[position] not in allowed:
            originals[names[position]] = names[original]
            excluded[names[position]] = f"exact copy of {names[original]!r}"
    return {name: why for name, why in excluded.items() if name not in allowed}, originals


def _same_values(X: pd.DataFrame, first: int, second: int) -> bool:
    return bool(X.iloc[:, first].astype(str).equals(X.iloc[:, second].astype(str)))
