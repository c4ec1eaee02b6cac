"""The audit: columns that carry nothing, name the row, or give the target away."""

import shlex
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
import pandas as pd

from featsift._core.arrays import Ints
from featsift.errors import LeakError
from featsift.tables.audit.copies import merged, near_copies
from featsift.tables.audit.entities import entity_strength, may_be_entity, owner_codes
from featsift.tables.audit.identifiers import identifier_reason, may_identify
from featsift.tables.audit.leaks import ClassLeaks, QuantityLeaks
from featsift.tables.frames import column_kinds, factorize, plain_blocks, split_plain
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
    # Equal numbers for rows that must stay on one side of a split, if the audit found any.
    related: Ints | None = None
    # The original of each column that is an exact copy.
    copies: dict[str, str] = field(default_factory=dict)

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
    rules = _rules(table)

    # Numeric columns are screened in bulk, and only the few that stand out are looked at singly.
    unsettled = np.array([name not in excluded and name not in table.allowed for name in names])
    as_entity, as_identifier, as_leak = unsettled.copy(), unsettled.copy(), unsettled.copy()
    classifies = table.task == "classification"
    y = factorize(table.y)[0] if classifies else table.y.to_numpy(np.float64)
    for positions, values in plain_blocks(X, split_plain(X)[0]) if len(X) > 1 else ():
        own_names = [names[i] for i in positions]
        as_entity[positions] &= may_be_entity(own_names, values, y, classifies)
        as_identifier[positions] &= may_identify(own_names, values)
        as_leak[positions] &= rules.screen(values)
    leaks, suspects, entities = {}, [], {}
    for position in np.flatnonzero(as_entity | as_identifier | as_leak):
        name, column = names[position], X.iloc[:, position]
        if as_entity[position] and (strength := entity_strength(column, y, classifies)) is not None:
            excluded[name], entities[name] = "identifier: names the owner of several rows", strength
        elif as_identifier[position] and (reason := identifier_reason(column)):
            excluded[name] = f"identifier: {reason}"
        elif as_leak[position] and (finding := rules.judge(column)):
            if finding.is_leak:
                leaks[name] = finding.reason
            else:
                suspects.append(f"{name!r} {finding.reason}")
    related, notes = _owners(X, entities)
    # An allowed column may well be an identifier that the user wants rows to share.
    compared = X.drop(columns=[*excluded, *table.allowed], errors="ignore")
    if (copies := near_copies(compared, y, classifies)) is not None:
        related = copies if related is None else merged(related, copies)
        notes.append(
            f"The {len(X):,} rows are near copies of {copies.max() + 1:,}. Each set of copies "
            "stays on one side of every split."
        )
    if leaks:
        leaks = _beyond_copies(table, leaks, row_ids(compared) if copies is None else copies)
    for copy, original in originals.items():
        if original in leaks:  # Dropping only the original would uncover its copy.
            leaks[copy] = leaks[original]
            del excluded[copy]
    ids = row_ids(X.drop(columns=[*excluded, *leaks]))
    n_repeated = len(ids) - int(ids.max()) - 1
    if table.times is None and (dated := _first_dated(X, excluded | table.excluded)):
        notes.append(
            f"{dated!r} holds dates or times, but rows are held out at random, so the score is "
            f"not that of a forecast. For one, use --time {shlex.quote(dated)}."
        )
    if suspects:
        more = f", as do {len(suspects) - 1} more columns" if len(suspects) > 1 else ""
        notes.append(f"{suspects[0]}{more}. Check that this is known before the target is.")
    in_order = {name: excluded[name] for name in names if name in excluded}
    return Audit(in_order, leaks, n_repeated, notes, related, originals)


def _beyond_copies(table: Table, leaks: dict[str, str], copies: Ints) -> dict[str, str]:
    """Copies of a row are no new evidence, so judge again without them if they are most rows."""
    distinct = table.take(np.unique(copies, return_index=True)[1])
    if 2 * len(distinct) > len(table) or len(distinct) < 20 or distinct.y.nunique() < 2:
        return leaks
    rules = _rules(distinct)
    findings = {name: rules.judge(distinct.X[name]) for name in leaks}
    return {name: leaks[name] for name, found in findings.items() if found and found.is_leak}


def _rules(table: Table) -> ClassLeaks | QuantityLeaks:
    return (ClassLeaks if table.task == "classification" else QuantityLeaks)(
        table.y, table.X.shape[1]
    )


def _owners(X: pd.DataFrame, entities: dict[str, float]) -> tuple[Ints | None, list[str]]:
    """Split by as many of these columns as leave enough to split, the most telling first."""
    owners, notes = None, []
    for name in sorted(entities, key=lambda name: -entities[name]):
        codes = owner_codes(X[name])
        joined = codes if owners is None else merged(owners, codes)
        if 3 * np.bincount(joined).max() < len(X):
            owners = joined
            notes.append(
                f"{name!r} looks like an identifier, so it is left out, and rows that share it "
                f"stay on one side of every split. --allow {shlex.quote(name)} undoes that."
            )
    return owners, notes


def _first_dated(X: pd.DataFrame, excluded: dict[str, str]) -> str | None:
    dates = (name for name, kind in column_kinds(X).items() if kind == "date")
    return next(chain(dates, (name for name, why in excluded.items() if "timestamp" in why)), None)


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
