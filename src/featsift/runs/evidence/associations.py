"""How much of one column another explains, for all at once, numbers and categories alike."""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import chdtrc

from featsift._core.arrays import Floats, Ints
from featsift.classifiers.base import Rows
from featsift.selectors.rankers.anova import group_codes, unit_columns

# Beyond this many cells, numbers are compared as they are and only by straight lines.
MOST_RANKED_CELLS, MOST_BINS = 1_000_000, 32


class Associations:
    """Shares of variation from 0 to 1, less what chance alone would explain."""

    def __init__(self, rows: Rows) -> None:
        self.rows, self.n_rows = rows, len(rows.y)
        self.thorough = rows.X.size <= MOST_RANKED_CELLS
        self.numeric, self.places = ~rows.categorical, np.cumsum(~rows.categorical) - 1
        numbers = rows.X if self.numeric.all() else rows.X[:, self.numeric]
        self.units = unit_columns(_ranks(numbers) if self.thorough else numbers)
        codes = rows.X[:, rows.categorical].astype(np.int64) + 1
        widths = codes.max(axis=0, initial=0) + 1
        self.owners = np.repeat(np.arange(len(widths)), widths)
        self.levels = _indicators(codes + widths.cumsum() - widths, len(self.owners))
        self.counts = self.levels.sum(axis=0)

    def closest(self, kept: Ints) -> tuple[Ints, Floats]:
        """For each column, the one of `kept` that explains most of it, and how much."""
        shares = np.zeros((len(kept), len(self.numeric)), np.float32)
        is_number = self.numeric[kept]
        lines = self.units[:, self.places[kept[is_number]]].T @ self.units
        shares[np.ix_(is_number, self.numeric)] = self._adjusted(lines**2, 1)
        for own, column in zip(shares, kept.tolist(), strict=True):
            np.maximum(own, self._by_groups(column), out=own)
        return kept[shares.argmax(axis=0)], shares.max(axis=0).astype(float)

    def basis(self, kept: Ints) -> Floats:
        """Orthonormal columns that span the first numbers of `kept`, a few for so many rows."""
        numbers = self.places[kept[self.numeric[kept]]][: self.n_rows // 10]
        vectors, lengths, _ = np.linalg.svd(self.units[:, numbers], full_matrices=False)
        return np.asarray(vectors[:, lengths > 1e-8])

    def jointly(self, basis: Floats) -> Floats:
        """The share of each number that a weighted sum of the basis explains."""
        shares = np.zeros(len(self.numeric))
        explained = ((basis.T @ self.units) ** 2).sum(axis=0)
        shares[self.numeric] = self._adjusted(explained, basis.shape[1])
        return shares

    def with_errors(self, errors: Floats) -> tuple[Floats, Floats]:
        """The share of `errors` (rows, outputs) that each column explains, and its p-value."""
        errors = errors - errors.mean(axis=0)
        errors /= np.linalg.norm(errors) or 1
        shares, freedom = np.zeros(len(self.numeric)), np.ones(len(self.numeric))
        shares[self.numeric] = ((errors.T @ self.units) ** 2).sum(axis=0)
        if self.thorough:
            # A column may matter only at both of its ends.
            squares = self.units**2 - 1 / self.n_rows
            bends = squares - self.units * (squares * self.units).sum(axis=0)
            bends = unit_columns(bends * (np.abs(bends).max(axis=0) > 1e-9 / self.n_rows))
            shares[self.numeric] += ((errors.T @ bends) ** 2).sum(axis=0)
            freedom[self.numeric] = 2
        by_level = ((self.levels.T @ errors) ** 2).sum(axis=1) / np.maximum(self.counts, 1)
        shares[~self.numeric] = self._by_column(by_level)
        freedom[~self.numeric] = np.maximum(self._by_column(self.counts > 0) - 1, 1)
        # Outputs that move together count as one.
        n_outputs = 1 / (((errors.T @ errors) ** 2).sum() or 1)
        p_values = chdtrc(freedom * n_outputs, shares * self.n_rows * n_outputs)
        return self._adjusted(shares, freedom), p_values

    def _by_groups(self, column: int) -> Floats:
        """What the levels or bins of `column` explain. Of a category: Goodman-Kruskal tau."""
        shares, values = np.zeros(len(self.numeric)), self.rows.X[:, column]
        curves = self.thorough or not self.numeric[column]
        if not (curves or len(self.owners)):
            return shares
        groups, n_bins = group_codes(values), np.clip(self.n_rows // 10, 2, MOST_BINS)
        if self.numeric[column] and groups.max() >= n_bins:
            groups = group_codes(_ranks(values[:, None])[:, 0] * n_bins // self.n_rows)
        sizes = np.bincount(groups)
        members = _indicators(groups[:, None], len(sizes)).T
        if curves:
            shares[self.numeric] = 1 / sizes @ (members @ self.units) ** 2
        if len(self.owners):
            by_chance = self._by_column(self.counts**2) / self.n_rows
            between = self._by_column(1 / sizes @ (members @ self.levels).power(2)) - by_chance
            shares[~self.numeric] = between / np.maximum(self.n_rows - by_chance, 1e-9)
        return self._adjusted(shares, len(sizes) - 1) * (2 * len(sizes) <= self.n_rows)

    def _by_column(self, by_level: Floats) -> Floats:
        return np.bincount(self.owners, by_level).astype(float)

    def _adjusted(self, shares: Floats, freedom: Floats | int) -> Floats:
        spare = np.maximum(self.n_rows - 1 - freedom, 1)
        return np.asarray(np.clip(1 - (1 - shares) * (self.n_rows - 1) / spare, 0, 1))


def _ranks(X: Floats) -> Floats:
    """Within each column, from 0. Ties share their mean."""
    ranks = np.empty_like(X)
    for position, values in enumerate(X.T):
        _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
        ranks[:, position] = (counts.cumsum() - (counts + 1) / 2)[codes]
    return ranks


def _indicators(codes: Ints, width: int) -> csr_array:
    starts = np.arange(len(codes) + 1) * codes.shape[1]
    return csr_array((np.ones(codes.size), codes.ravel(), starts), (len(codes), width))
