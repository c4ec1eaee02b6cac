"""Optuna trials in the form that optuna-dashboard opens."""

import logging
from contextlib import suppress
from pathlib import Path

import optuna
from sqlalchemy import URL
from sqlalchemy.exc import SQLAlchemyError

from featsift.errors import RunFolderError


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
        copy.add_trials(study.trials)
        storage.engine.dispose()
    except (SQLAlchemyError, optuna.exceptions.StorageInternalError) as error:
        raise RunFolderError(
            f"Cannot write {path}: {error}. Free some space and run again."
        ) from error
    finally:
        logger.removeFilter(_is_warning)


def _is_warning(record: logging.LogRecord) -> bool:
    return record.levelno >= logging.WARNING
