"""Optuna trials in the form that optuna-dashboard opens."""

import json
import logging
import sqlite3
from collections.abc import Sequence
from contextlib import closing, suppress
from datetime import UTC, datetime
from functools import cache
from math import inf
from pathlib import Path
from typing import Any

import optuna
from optuna.distributions import distribution_to_json
from optuna.trial import FrozenTrial
from sqlalchemy import URL
from sqlalchemy.exc import SQLAlchemyError

from featsift.errors import RunFolderError

# Optuna's own `add_trials` makes several queries for each parameter of each trial, which takes
# seventy times as long as this. So the rows of this version of its tables are written directly.
SCHEMA = "v3.2.0.a"


def copy_trials(study: optuna.Study, path: Path, name: str) -> None:
    logger = logging.getLogger(optuna.storages.RDBStorage.__module__)
    logger.addFilter(_is_warning)
    try:
        storage = optuna.storages.RDBStorage(
            URL.create("sqlite", database=str(path)).render_as_string()
        )
        with suppress(KeyError):  # An attempt that was cut short may have left a part.
            optuna.delete_study(study_name=name, storage=storage)
        copy = optuna.create_study(storage=storage, study_name=name, directions=study.directions)
        for key, value in study.user_attrs.items():
            copy.set_user_attr(key, value)
        if storage.get_current_version() == SCHEMA:
            _insert(path, storage.get_study_id_from_name(name), study.get_trials(deepcopy=False))
        else:
            copy.add_trials(study.trials)
        storage.engine.dispose()
    except (sqlite3.Error, SQLAlchemyError, optuna.exceptions.StorageInternalError) as error:
        raise RunFolderError(
            f"Cannot write {path}: {error}. Free some space and run again."
        ) from error
    finally:
        logger.removeFilter(_is_warning)


def _insert(path: Path, study_id: int, trials: Sequence[FrozenTrial]) -> None:
    as_json = cache(distribution_to_json)
    with closing(sqlite3.connect(path)) as connection, connection:
        for trial in trials:
            times = map(_stamp, (trial.datetime_start, trial.datetime_complete))
            trial_id = connection.execute(
                "INSERT INTO trials VALUES (NULL, ?, ?, ?, ?, ?)",
                (trial.number, study_id, trial.state.name, *times),
            ).lastrowid
            tables: dict[str, list[tuple[Any, ...]]] = {
                "params": [
                    (name, each.to_internal_repr(trial.params[name]), as_json(each))
                    for name, each in trial.distributions.items()
                ],
                "values": [_tagged(*pair) for pair in enumerate(trial.values or ())],
                "intermediate_values": [
                    _tagged(*pair) for pair in trial.intermediate_values.items()
                ],
                "user_attributes": [(key, json.dumps(x)) for key, x in trial.user_attrs.items()],
                "system_attributes": [
                    (key, json.dumps(x)) for key, x in trial.system_attrs.items()
                ],
            }
            for table, rows in tables.items():
                if rows:
                    cells = f"NULL, {trial_id}" + ", ?" * len(rows[0])
                    connection.executemany(f"INSERT INTO trial_{table} VALUES ({cells})", rows)


def _stamp(moment: datetime | None) -> str | None:
    return None if moment is None else f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S.%f}"


def _tagged(key: int, value: float) -> tuple[int, float | None, str]:
    kind = {inf: "INF_POS", -inf: "INF_NEG"}.get(value, "FINITE" if value == value else "NAN")
    return key, value if kind == "FINITE" else None, kind


def _is_warning(record: logging.LogRecord) -> bool:
    return record.levelno >= logging.WARNING
