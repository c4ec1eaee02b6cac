"""Evaluations and stage outputs in SQLite."""

import io
import math
import sqlite3
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from featsift.arrays import Array
from featsift.evaluation.archive import Archive, Key, Outcome

EVALUATIONS, TRIALS = "evaluations.sqlite", "optuna.sqlite"
# The scope of the search that chose a study's columns.
SEARCH = "search"
# A kill loses at most this much finished work, and quick batches share one commit.
COMMIT_SECONDS = 0.2

_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
BEGIN;
CREATE TABLE IF NOT EXISTS evaluations (
    scope TEXT NOT NULL, mask BLOB NOT NULL, params TEXT NOT NULL,
    score REAL, error TEXT, detail BLOB NOT NULL
);
CREATE TABLE IF NOT EXISTS stages (
    scope TEXT NOT NULL, name TEXT NOT NULL, output BLOB NOT NULL, PRIMARY KEY (scope, name)
);
COMMIT;
"""


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.connection = sqlite3.connect(folder / EVALUATIONS)
        self.connection.executescript(_SCHEMA)
        self.pending: list[tuple[Any, ...]] = []
        self.committed_at = time.monotonic()

    def commit(self) -> None:
        with self.connection:
            self.connection.executemany(
                "INSERT INTO evaluations VALUES (?, ?, ?, ?, ?, ?)", self.pending
            )
        # Cleared last: Ctrl-C may then store a row twice, which is harmless, but never drops one.
        self.pending = []
        self.committed_at = time.monotonic()

    @property
    def has_scores(self) -> bool:
        self.commit()
        query = "SELECT 1 FROM evaluations WHERE score IS NOT NULL LIMIT 1"
        return self.connection.execute(query).fetchone() is not None

    def close(self) -> None:
        try:
            if self.pending:
                self.commit()
        finally:
            self.connection.close()


@dataclass
class StoredArchive(Archive):
    store: Store
    scope: str = ""

    def within(self, name: str) -> StoredArchive:
        return StoredArchive(self.store, f"{self.scope}/{name}".lstrip("/"))

    def load(self) -> dict[Key, Outcome]:
        return dict(read_evaluations(self.store.connection, self.scope))

    def add(self, keys: Sequence[Key], outcomes: Sequence[Outcome]) -> None:
        store, scope = self.store, (self.scope,)
        store.pending += [
            scope + key + outcome for key, outcome in zip(keys, outcomes, strict=True)
        ]
        if time.monotonic() - store.committed_at > COMMIT_SECONDS:
            store.commit()

    def stage(self, name: str, compute: Callable[[], Array]) -> Array:
        connection, key = self.store.connection, (self.scope, name)
        query = "SELECT output FROM stages WHERE scope = ? AND name = ?"
        if stored := connection.execute(query, key).fetchone():
            return np.asarray(np.load(io.BytesIO(stored[0]), allow_pickle=False))
        self.store.commit()
        output, buffer = compute(), io.BytesIO()
        np.save(buffer, output, allow_pickle=False)
        connection.execute("INSERT INTO stages VALUES (?, ?, ?)", (*key, buffer.getvalue()))
        self.store.commit()
        return output

    def keep_trials(self, study: Any, name: str) -> None:
        # Those of outer folds would only be clutter.
        if self.scope == SEARCH:
            from featsift.runs.trials import copy_trials

            self.store.commit()
            copy_trials(study, self.store.folder / TRIALS, name)


def read_evaluations(connection: sqlite3.Connection, scope: str) -> list[tuple[Key, Outcome]]:
    query = (
        "SELECT mask, params, score, error, detail FROM evaluations WHERE scope = ? ORDER BY rowid"
    )
    return [
        ((mask, params), Outcome(math.nan if score is None else score, error, detail))
        for mask, params, score, error, detail in connection.execute(query, (scope,))
    ]
