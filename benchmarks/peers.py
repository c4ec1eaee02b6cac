"""The peers, each given the same job as featsift."""

import warnings

import numpy as np
from sklearn.model_selection import StratifiedShuffleSplit, cross_val_score
from sklearn.neighbors import KNeighborsClassifier

ONE_SPLIT = StratifiedShuffleSplit(1, test_size=0.2, random_state=0)
POPULATION = 30


def plain_scores(model, X, y, masks, cv, **options):
    return [cross_val_score(model, X[:, mask], y, cv=cv, **options).mean() for mask in masks]


def mafese(optimizer, X, y, evaluations):
    """Search on one 80/20 split; return how many subsets were scored."""
    from mafese import MhaSelector

    settings = {"epoch": max(evaluations // POPULATION - 1, 1), "pop_size": POPULATION}
    selector = MhaSelector(
        obj_name="AS",
        estimator="knn",
        optimizer=optimizer,
        optimizer_paras=settings,
        seed=0,
        verbose=False,
    )
    with warnings.catch_warnings(action="ignore"):
        selector.fit(X, y)
    return selector.optimizer.nfe_counter


def genetic(X, y, evaluations):
    from sklearn_genetic import GAFeatureSelectionCV

    selector = GAFeatureSelectionCV(
        KNeighborsClassifier(), cv=ONE_SPLIT, population_size=POPULATION,
        generations=max(evaluations // (2 * POPULATION), 1), verbose=False,
    )  # fmt: skip
    with warnings.catch_warnings(action="ignore"):
        selector.fit(X, y)
    return len(selector.cv_results_["mean_test_score"])


def mlxtend(model, X, y, size, cv, forward=True, n_jobs=-1):
    from mlxtend.feature_selection import SequentialFeatureSelector

    SequentialFeatureSelector(model, size, forward=forward, cv=cv, n_jobs=n_jobs).fit(X, y)


def optuna_search(sampler, X, y, evaluations):
    import optuna

    optuna.logging.set_verbosity(optuna.logging.WARNING)

    def objective(trial):
        mask = np.array(
            [trial.suggest_categorical(str(i), [False, True]) for i in range(X.shape[1])]
        )
        return plain_scores(KNeighborsClassifier(), X, y, [mask], ONE_SPLIT)[0] if mask.any() else 0

    study = optuna.create_study(
        direction="maximize", sampler=getattr(optuna.samplers, sampler)(seed=0)
    )
    study.optimize(objective, n_trials=evaluations)
    return evaluations
