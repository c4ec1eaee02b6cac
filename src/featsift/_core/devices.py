"""Where JAX runs."""

import os
import random
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np

from featsift._core.checks import one_of
from featsift.errors import OptionError, import_extra

DEVICES = ("cpu", "gpu")


@contextmanager
def restored_globals() -> Iterator[None]:
    """Undo what JAX and Keras do to the environment and the global generators as they load."""
    before = dict(os.environ)
    python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before.items() - os.environ.items())


@cache
def import_jax() -> Any:
    with restored_globals():
        jax = import_extra("jax", "neural")
        jax.devices()
    return jax


def jax_device(name: str) -> Any:
    """Return the first JAX device of the kind `name`: ``"cpu"`` or ``"gpu"``."""
    one_of("device", name, DEVICES)
    jax = import_jax()
    try:
        return jax.devices(name)[0]
    except RuntimeError as error:
        way_out = {
            "gpu": 'Use device "cpu", or on a machine with an NVIDIA card run: '
            'pip install "jax[cuda12]"',
            "cpu": "Add cpu to the JAX_PLATFORMS environment variable, or unset it.",
        }
        raise OptionError(
            f"Device {name!r} was asked for, but JAX finds no {name.upper()}. {way_out[name]}"
        ) from error
