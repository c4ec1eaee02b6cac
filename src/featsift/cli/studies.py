"""demo, select and run."""

import shlex
from collections.abc import Callable
from typing import Any

import click

from featsift.cli import options as shared
from featsift.search.options import StudyOptions

RUNS = "runs"
DEMO_NOISE = 300


@click.command()
@shared.running
def demo(as_json: bool, **options: Any) -> None:
    """Find the useful columns of scikit-learn's breast cancer table, among 300 of added noise."""

    def prepare() -> Any:
        import numpy as np
        import pandas as pd
        from sklearn.datasets import load_breast_cancer

        from featsift import Study, Table

        bundle = load_breast_cancer(as_frame=True)
        diagnosis = bundle.target.map(dict(enumerate(bundle.target_names.tolist())))
        noise = pd.DataFrame(np.random.default_rng(0).random((len(diagnosis), DEMO_NOISE)))
        X = bundle.data.join(noise.add_prefix("noise "))
        table = Table(X, diagnosis.rename("diagnosis"), name="breast-cancer-with-noise")
        table.notes.append(
            f"To the 30 real measurements, the demo adds {DEMO_NOISE} columns of random noise."
        )
        # Nested folds score every row, so the verdict rests on no one lucky split.
        study = Study(estimator="knn", nested=5, parent=RUNS, **shared.given(options))
        return study, table, None

    _run_and_show(prepare, as_json)


@click.command()
@shared.data
@shared.searching(StudyOptions)
@shared.test
@shared.reading
@shared.running
def select(data: tuple[str, ...], test: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Choose columns of DATA, and score them on held-out rows."""

    def prepare() -> Any:
        from featsift.runs.study import Study
        from featsift.tables import read_table, read_test

        reading = shared.take_reading(options)
        study = Study(parent=RUNS, **shared.with_space(options))
        table = read_table(data, **reading)
        return study, table, read_test(test, table) if test else None

    _run_and_show(prepare, as_json)


@click.command()
@click.argument("study_file", type=click.Path())
@shared.running
def run(study_file: str, as_json: bool, **options: Any) -> None:
    """Run, or resume, the study that a TOML file declares."""
    from featsift.runs.study_file import load_study

    _run_and_show(lambda: load_study(study_file, parent=RUNS, **shared.given(options)), as_json)


def _run_and_show(prepare: Callable[[], Any], as_json: bool) -> None:
    from featsift.cli.feedback import feedback, show_result, show_shape, this_command
    from featsift.reports import terminal
    from featsift.reports.study.terminal import show_study
    from featsift.runs.study import Interrupted

    with feedback() as progress:
        study, table, test = prepare()
        show_shape(table)
        try:
            result = study.run(table, test, progress=progress, command=this_command())
        except Interrupted as interruption:
            result = interruption.result
    show_result(result, as_json, show_study)
    if "verdicts" in result.details and not as_json:
        command = shlex.join(["featsift", "explain", str(result.directory)])
        terminal.say(f"Why each column was kept or dropped: {command}", stderr=True)
    if result.interrupted:
        raise KeyboardInterrupt
