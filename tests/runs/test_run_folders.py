"""Run folders survive crashes, and are never mixed up with other runs."""

import json
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import pytest
from fixtures.samples import Deadly, planted, run, timeless
from sklearn.datasets import load_wine
from sklearn.naive_bayes import GaussianNB
from skops.io import get_untrusted_types

from featsift import Evaluator, Study, Table, open_run
from featsift.errors import OptionError, RunFolderError, SearchError
from featsift.runs.storage.identity import describe_options
from featsift.runs.study import Interrupted
from featsift.search.options import StudyOptions, option

TESTS = Path(__file__).parents[1]
OPTIONS = {"estimator": "knn", "budget": 100, "n_jobs": 1, "holdout": 0.25}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != ".lock"}


def assert_same_run(first, second):
    assert timeless(first.summary) == timeless(second.summary)
    assert first.details == second.details
    assert first.history.equals(second.history)
    assert first.predict(planted()[0], proba=True).equals(second.predict(planted()[0], proba=True))


@pytest.mark.skipif(sys.platform != "linux", reason="forks a process that has numerical libraries")
def test_after_any_kill_or_a_full_disk_the_resumed_run_equals_an_unbroken_one(tmp_path):
    from fixtures.crashes import N_KILLS, STUDIES

    subprocess.run([sys.executable, "-m", "fixtures.crashes", tmp_path], cwd=TESTS, check=True)
    statuses, replayed = json.loads((tmp_path / "crashes.json").read_text()), set()
    assert list(statuses.values()).count(-signal.SIGKILL) == 2 * N_KILLS
    assert {status for name, status in statuses.items() if "full" in name} == {2}
    unbroken = {kind: open_run(tmp_path / kind) for kind in STUDIES}
    for name in statuses:
        kind = name.partition("-")[0]
        replayed.add(STUDIES[kind](tmp_path / name).replayed)
        assert_same_run(open_run(tmp_path / name), unbroken[kind])
        assert contents(tmp_path / name).keys() == contents(tmp_path / kind).keys()
    assert len(replayed) > 4


def interrupt_at(count):
    def progress(stage, done, total):
        if done >= count:
            raise KeyboardInterrupt

    return progress


def test_an_interrupt_keeps_the_best_so_far_and_nothing_is_scored_twice(tmp_path, monkeypatch):
    table, study = Table(*planted()), Study("hgso", directory=tmp_path, **OPTIONS)
    with pytest.raises(Interrupted) as stop:
        study.run(table, progress=interrupt_at(30))
    early = open_run(tmp_path)
    assert early.interrupted
    assert 30 <= early.evaluations < 100
    assert early.features == stop.value.result.features
    scored, score = [], Evaluator._run
    monkeypatch.setattr(
        Evaluator,
        "_run",
        lambda job, masks, params: scored.extend(masks) or score(job, masks, params),
    )
    resumed = study.run(table)
    assert (resumed.replayed, len(scored)) == (early.evaluations, 100 - early.evaluations)
    again = study.run(table)
    assert (again.replayed, len(scored)) == (100, 100 - early.evaluations)
    assert_same_run(again, Study("hgso", **OPTIONS).run(table))


def test_an_interrupted_nested_run_claims_no_score_until_it_is_finished(tmp_path):
    def progress(stage, done, total):
        if stage.startswith("Outer fold 2"):
            raise KeyboardInterrupt

    table, options = Table(*planted()), OPTIONS | {"holdout": None, "nested": 2}
    study = Study("hgso", directory=tmp_path, **options)
    with pytest.raises(Interrupted) as stop:
        study.run(table, progress=progress)
    assert stop.value.result.holdout == {}
    assert_same_run(study.run(table), Study("hgso", **options).run(table))


def test_an_interrupt_that_compiled_code_wraps_is_not_a_failure():
    calls = []

    def scorer(model, X, y):
        calls.append(1)
        if len(calls) == 10:
            raise SystemError("returned a result with an exception set") from KeyboardInterrupt()
        return model.score(X, y)

    with pytest.raises(Interrupted) as stop:
        run(*planted(), estimator=GaussianNB(), scoring=scorer)
    assert stop.value.result.failures == 0


def test_a_dead_worker_is_an_error_and_the_run_resumes(tmp_path):
    (fuse := tmp_path / "fuse").touch()
    options = {"method": "grid", "estimator": Deadly(str(fuse))}
    with pytest.raises(SearchError, match="A worker died"):
        run(*planted(), n_jobs=2, directory=tmp_path / "run", **options)
    fuse.unlink()
    resumed = run(*planted(), directory=tmp_path / "run", **options)
    assert resumed.replayed > 0
    assert_same_run(resumed, run(*planted(), **options))


def test_other_data_or_options_are_refused_and_change_nothing(tmp_path):
    X, y = planted()
    run(X, y, directory=tmp_path)
    before, nudged = contents(tmp_path), X.copy()
    nudged.iloc[-1, -1] += 1e-12
    for arguments, options, message in [
        ((nudged, y), {}, "data.sha256"),
        ((X, 1 - y), {}, "data.sha256"),
        ((Table(X, y, groups=X.index // 2), None), {}, "data.sha256"),
        ((X, y), {"budget": 13}, "budget was 12, now 13"),
        ((X, y), {"random_state": 1}, "seed was 0, now 1"),
        ((X, y), {"keep": ["c0"]}, "keep"),
        ((X, y), {"method": "random(population_size=7)"}, "method"),
    ]:
        with pytest.raises(RunFolderError, match=message):
            run(*arguments, directory=tmp_path, **options)
    assert contents(tmp_path) == before
    assert run(X, y, directory=tmp_path, n_jobs=2).replayed == 12


def test_folder_names_follow_what_affects_the_result(tmp_path):
    def folder(**options):
        return run(*planted(), budget=2, parent=tmp_path, **options).directory

    assert folder(estimator=GaussianNB()) == folder(estimator=GaussianNB())
    assert folder(estimator=GaussianNB()) != folder(estimator=GaussianNB(var_smoothing=1))
    assert folder(scoring=lambda *_: 0.5) != folder(scoring=lambda *_: 0.6)


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    for path in (tmp_path, tmp_path / "thesis.txt"):
        with pytest.raises(RunFolderError, match="not a run folder"):
            run(*planted(), directory=path)
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.txt"]


def test_a_start_that_scores_nothing_frees_its_folder(tmp_path):
    with pytest.raises(OptionError, match="at least 2 folds"):
        run(*planted(), cv=1, directory=tmp_path / "runs" / "first")
    assert not list(tmp_path.iterdir())


def test_only_a_finished_run_opens_under_other_versions(tmp_path, monkeypatch):
    table = Table(*planted())
    finished, begun = (Study("hgso", directory=tmp_path / name, **OPTIONS) for name in "ab")
    finished.run(table)
    with pytest.raises(Interrupted):
        begun.run(table, progress=interrupt_at(1))
    monkeypatch.setattr("featsift.runs.storage.folder.versions", lambda: {"featsift": "99"})
    assert finished.run(table).replayed == 100
    with pytest.raises(RunFolderError, match="begun under other versions"):
        begun.run(table)


def test_the_stored_run_of_format_1_still_opens_and_predicts(tmp_path):
    stored = shutil.copytree(TESTS / "fixtures" / "run-format-1", tmp_path / "run")
    result, (X, y) = open_run(stored), load_wine(return_X_y=True, as_frame=True)
    held = result._labels["held_out"]
    assert (result.predict(X)["target"] == y)[held].mean() == result.holdout["accuracy"] > 0.85
    assert result.history["score"].max() == result.search_score
    assert result.export(tmp_path / "refit.skops", refit=True).is_file()
    with closing(sqlite3.connect(stored / "evaluations.sqlite")) as connection:
        assert connection.execute("SELECT count(*) FROM evaluations").fetchone() == (30,)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("study.json", '{"format": 99}', "has format 99"),
        ("study.json", '{"format": 1}', "Cannot read"),
        ("study.json", "[]", "Cannot read"),
        ("result.json", "{", "Cannot read"),
        ("result.json", "{}", "features: field required"),
        ("result.json", '{"features": 3}', "features: input should be a valid list"),
        ("evaluations.sqlite", "rubbish" * 99, "Cannot read"),
        ("features.parquet", "rubbish", "Cannot read"),
        ("model.skops", "rubbish", "Cannot load"),
    ],
    ids=lambda value: value[:18],
)
def test_a_damaged_folder_is_explained(name, content, message, tmp_path):
    stored = shutil.copytree(TESTS / "fixtures" / "run-format-1", tmp_path / "run")
    (stored / name).write_text(content)
    with pytest.raises(RunFolderError, match=message):
        result = open_run(stored)
        assert len(result.history) and result.export(tmp_path / "refit.skops", refit=True)


def test_a_new_option_at_its_default_leaves_the_identity_as_it_was():
    @dataclass(kw_only=True)
    class Later(StudyOptions):
        polish: int = option(0, "An option of some later release.", int)

    assert describe_options(Later()) == describe_options(StudyOptions())
    assert describe_options(Later(polish=1))["polish"] == 1


def test_a_stored_model_names_our_classes_by_their_lasting_names(tmp_path):
    path = run(*planted()).export(tmp_path / "model.skops")
    ours = [name for name in get_untrusted_types(file=path) if name.startswith("featsift")]
    assert ours and all(name.rpartition(".")[0] == "featsift.stored" for name in ours)
