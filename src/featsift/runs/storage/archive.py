"""Evaluations and stage outputs in SQLite."""

import io
import math
import sqlite3
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from copy import copy
from pathlib import Path
from typing import Any

import numpy as np

from featsift._core.arrays import Array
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
    score REAL, error TEXT, detail BLOB NOT NULL, folds BLOB NOT NULL
);
CREATE TABLE IF NOT EXISTS stages (
    scope TEXT NOT NULL, name TEXT NOT NULL, output BLOB NOT NULL, PRIMARY KEY (scope, name)
);
COMMIT;
"""


class StoredArchive(Archive):
    folder: Path

    def __init__(self, folder: Path) -> None:
        self.folder, self.scope, self._root = folder, "", self
        self._connection = sqlite3.connect(folder / EVALUATIONS)
        self._connection.executescript(_SCHEMA)
        self._pending: list[tuple[Any, ...]] = []
        self._committed_at = time.monotonic()

    def within(self, name: str) -> StoredArchive:
        part = copy(self)
        part.scope = f"{self.scope}/{name}".lstrip("/")
        return part

    def commit(self) -> None:
        with self._connection as connection:
            connection.executemany("INSERT INTO evaluations VALUES (?,?,?,?,?,?,?)", self._pending)
        # Cleared last: Ctrl-C may then store a row twice, which is harmless, but never drops one.
        self._pending.clear()
        self._root._committed_at = time.monotonic()

    @property
    def has_scores(self) -> bool:
        self.commit()
        query = "SELECT 1 FROM evaluations WHERE score IS NOT NULL LIMIT 1"
        return self._connection.execute(query).fetchone() is not None

    def close(self) -> None:
        with closing(self._connection):
            if self._pending:
                self.commit()

    def load(self) -> dict[Key, Outcome]:
        return dict(read_evaluations(self._connection, self.scope))

    def add(self, keys: Sequence[Key], outcomes: Sequence[Outcome]) -> None:
        self._pending += [
            (self.scope, *key, *each) for key, each in zip(keys, outcomes, strict=True)
        ]
        if time.monotonic() - self._root._committed_at > COMMIT_SECONDS:
            self.commit()

    def stage(self, name: str, compute: Callable[[], Array]) -> Array:
        connection, key = self._connection, (self.scope, name)
        query = "SELECT output FROM stages WHERE scope = ? AND name = ?"
        if stored := connection.execute(query, key).fetchone():
            return np.asarray(np.load(io.BytesIO(stored[0]), allow_pickle=False))
        self.commit()
        output, buffer = compute(), io.BytesIO()
        np.save(buffer, output, allow_pickle=False)
        connection.execute("INSERT INTO stages VALUES (?, ?, ?)", (*key, buffer.getvalue()))
        self.commit()
        return output

    def keep_trials(self, study: Any, name: str) -> None:
        # Those of outer folds would only be clutter.
        if self.scope == SEARCH:
            from featsift.runs.storage.optuna_trials import copy_trials

            self.commit()
            copy_trials(study, self.folder / TRIALS, name)


def read_evaluations(connection: sqlite3.Connection, scope: str) -> list[tuple[Key, Outcome]]:
    # Older archives end before the fold scores.
    query = "SELECT * FROM evaluations WHERE scope = ? ORDER BY rowid"
    return [
        ((mask, params), Outcome(math.nan if score is None else score, *rest))
        for _, mask, params, score, *rest in connection.execute(query, (scope,))
    ]
