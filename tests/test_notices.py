import warnings

import pytest
from fixtures.samples import Grumbling, planted, run

from featsift import FeatureSelector


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_models_warning_is_shown_once_a_run(n_jobs, capfd):
    X, y = planted()
    with warnings.catch_warnings(record=True, action="always") as shown:
        run(X, y, estimator=Grumbling(), nested=2, n_jobs=n_jobs)
        FeatureSelector("random", estimator=Grumbling(), budget=6, n_jobs=n_jobs).fit(X, y)
    assert sum("grumbling" in str(each.message) for each in shown) == 2
    assert "grumbling" not in capfd.readouterr().err
