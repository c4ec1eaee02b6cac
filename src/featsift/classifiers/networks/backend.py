"""Keras and JAX, imported so that Keras runs on JAX and the environment stays as it was."""

import os
from typing import Any

from featsift._core.devices import import_jax, restored_globals
from featsift.errors import OptionError, import_extra

jax = import_jax()
jnp = jax.numpy

with restored_globals():
    os.environ["KERAS_BACKEND"] = "jax"
    keras: Any = import_extra("keras", "neural")

if keras.config.backend() != "jax":
    raise OptionError(
        f"featsift's networks run on JAX, but Keras is already loaded on "
        f"{keras.config.backend()}. Set KERAS_BACKEND=jax before importing Keras."
    )
