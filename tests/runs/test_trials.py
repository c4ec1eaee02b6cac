import optuna
import pytest

from featsift.runs.storage import optuna_trials as trials


def objective(trial):
    kind = trial.suggest_categorical("use 'a'", [0, 1, "'x'"])
    size = trial.suggest_int("size", 1, 9, step=2) * trial.suggest_float("rate", 0.1, 1, log=True)
    trial.set_user_attr("features", ["größe", str(kind)])
    if trial.number == 3:
        raise ValueError
    if len(trial.study.directions) > 1:
        return size, -float("inf") if trial.number == 2 else kind == 1
    trial.report(float("inf") if trial.number == 1 else size, 3)
    if trial.number == 4:
        raise optuna.TrialPruned
    return float("inf") if trial.number == 2 else size


@pytest.mark.parametrize("n_objectives", [1, 2])
@pytest.mark.parametrize("schema", [trials.SCHEMA, "another"])
def test_optuna_reads_back_the_same_trials(tmp_path, monkeypatch, n_objectives, schema):
    monkeypatch.setattr(trials, "SCHEMA", schema)
    if schema != "another":  # The direct path must really run under the pinned Optuna.
        monkeypatch.delattr(optuna.Study, "add_trials")
    sampler = optuna.samplers.NSGAIISampler(population_size=3, seed=0)
    study = optuna.create_study(directions=["minimize"] * n_objectives, sampler=sampler)
    study.optimize(objective, n_trials=9, catch=ValueError)
    # The last copy replaces the first, and must not disturb the one between.
    for name in ("selection", "tuning", "selection"):
        trials.copy_trials(study, tmp_path / "optuna.sqlite", name)

    def fields(study):
        return [vars(trial) | {"_trial_id": 0} for trial in study.trials]

    for name in ("selection", "tuning"):
        stored = optuna.load_study(study_name=name, storage=f"sqlite:///{tmp_path}/optuna.sqlite")
        assert fields(stored) == fields(study)
