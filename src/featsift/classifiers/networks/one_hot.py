"""Convolutions over an N×101 one-hot image that is never built."""

from typing import Any

import numpy as np

from featsift.classifiers.networks.backend import jax, jnp, keras
from featsift.classifiers.networks.inputs import N_BINS, NO_BIN

N_CELLS = (N_BINS + 1) // 2


class OneHotConvolutions(keras.layers.Layer):
    """Conv2D, ReLU, 2×2 pooling and a second Conv2D, all with "same" padding, from bin numbers.

    Away from the hot positions the first convolution is just its bias. So it is looked up only
    for the pooled cells near one, and the second convolution is that of a constant image plus
    what those few cells add.
    """

    def __init__(self, size: int, filters: int, second_filters: int, average: bool) -> None:
        super().__init__()
        self.size, self.average = size, average
        self.before, self.after = (size - 1) // 2, size // 2
        self.first_kernel = self.add_weight((size, size, 1, filters), "zeros", name="first_kernel")
        self.first_bias = self.add_weight((filters,), "zeros", name="first_bias")
        shape = (size, size, filters, second_filters)
        self.second_kernel = self.add_weight(shape, "zeros", name="second_kernel")
        self.second_bias = self.add_weight((second_filters,), "zeros", name="second_bias")

    def call(self, bins: Any) -> Any:
        n_columns = bins.shape[1]
        strips = np.arange((n_columns + 1) // 2)
        padding = ((0, 0), (self.before, self.after + 1))
        padded = jnp.pad(bins.astype(jnp.int32), padding, constant_values=NO_BIN)
        hot = padded[:, 2 * strips[:, None] + np.arange(self.size + 1)]
        cells, counted = self._touched_cells(hot)
        background = jax.nn.relu(self.first_bias.value)
        changes = jnp.where(counted[..., None], self._pooled(hot, cells, n_columns) - background, 0)
        return self._second_convolution(background, cells.clip(0, N_CELLS - 1), changes)

    def _touched_cells(self, hot: Any) -> tuple[Any, Any]:
        """For each strip of pooled cells: those near a hot position, and which to count."""
        cells = (hot[..., None] - self.after) // 2 + np.arange(self.size // 2 + 1)
        cells = cells.reshape(*hot.shape[:2], -1)
        earlier = np.tri(cells.shape[-1], k=-1, dtype=bool)
        repeated = ((cells[..., :, None] == cells[..., None, :]) & earlier).any(axis=-1)
        return cells, ~repeated & (cells >= 0) & (cells < N_CELLS)

    def _pooled(self, hot: Any, cells: Any, n_columns: int) -> Any:
        """The first convolution, its ReLU and its pooling, at `cells`."""
        span = self.size + 1
        offsets = hot[:, :, None, :] - (2 * cells - self.before)[..., None]
        # Table rows are picked by a product, as its gradient is then a product too.
        picks = (offsets[..., None] == np.arange(span)).astype(jnp.float32).reshape(-1, span**2)
        kernel, corners = self.first_kernel.value[:, :, 0], []
        for down, right in np.ndindex(2, 2):
            table = jnp.pad(kernel, ((down, 1 - down), (right, 1 - right), (0, 0)))
            summed = picks @ table.reshape(span**2, -1) + self.first_bias.value
            corners.append(summed.reshape(*cells.shape, -1))
        has_right = (2 * cells + 1 < N_BINS)[..., None]
        has_lower = (2 * np.arange(cells.shape[1]) + 1 < n_columns)[:, None, None]
        if self.average:
            corners = [jax.nn.relu(corner) for corner in corners]
        upper, lower = (self._pool(corners[at], corners[at + 1], has_right) for at in (0, 2))
        return jax.nn.relu(self._pool(upper, lower, has_lower))

    def _pool(self, first: Any, second: Any, has_second: Any) -> Any:
        if self.average:
            return jnp.where(has_second, (first + second) / 2, first)
        return jnp.where(has_second & (second > first), second, first)

    def _second_convolution(self, background: Any, cells: Any, changes: Any) -> Any:
        kernel = self.second_kernel.value
        n_rows, n_strips, _, filters = changes.shape
        margin, second_filters = self.size - 1, kernel.shape[-1]
        rows, strips, _ = jnp.indices(cells.shape)
        windows = jax.lax.ScatterDimensionNumbers((1, 2), (0, 1), (0, 1, 2))
        image = jnp.zeros((n_rows, n_strips + margin, N_CELLS + margin, second_filters))
        for down, line in enumerate(kernel[::-1, ::-1]):
            added = changes.reshape(-1, filters) @ line.transpose(1, 0, 2).reshape(filters, -1)
            image = jax.lax.scatter_add(
                image,
                jnp.stack([rows, strips + down, cells], axis=-1).reshape(-1, 3),
                added.reshape(-1, self.size, second_filters),
                windows,
                mode="promise_in_bounds",
            )
        constant = jnp.einsum(
            "si,cj,ijg->scg",
            self._taps_inside(n_strips),
            self._taps_inside(N_CELLS),
            jnp.einsum("f,ijfg->ijg", background, kernel),
        )
        inside = image[:, self.after : self.after + n_strips, self.after : self.after + N_CELLS]
        return inside + (constant + self.second_bias.value)

    def _taps_inside(self, length: int) -> Any:
        read = np.arange(length)[:, None] + np.arange(self.size) - self.before
        return ((read >= 0) & (read < length)).astype(np.float32)
