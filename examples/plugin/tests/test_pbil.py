from featsift.optimizers import OPTIMIZERS
from featsift.testing import check_optimizer, check_selector


def test_it_conforms():
    check_optimizer(OPTIMIZERS.get("pbil")())


def test_it_runs_by_name():
    check_selector("pbil")
