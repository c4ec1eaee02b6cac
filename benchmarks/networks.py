"""The networks and ANFIS against their baselines.

    python benchmarks/networks.py [evaluators] [cnn] [anfis] [memory] [accuracy] [gpu]

With no argument, every part runs. The anfis part needs anfis-toolbox.
"""

import resource
import sys
import time
from pathlib import Path

import numpy as np
from common import load, seconds, show
from sklearn.feature_selection import f_classif
from sklearn.model_selection import train_test_split

from featsift._core.devices import jax_device
from featsift.classifiers import CLASSIFIERS
from featsift.classifiers.base import Rows
from featsift.classifiers.networks import quantization_report
from featsift.classifiers.networks.backend import keras
from featsift.classifiers.networks.inputs import N_BINS, to_bins
from featsift.classifiers.scaling import scale
from featsift.errors import OptionError
from featsift.tables import Encoder

layers = keras.layers


def rows_of(name, n_rows=None):
    table = load(name)
    encoder = Encoder().fit(table.X)
    classes, y = np.unique(np.asarray(table.y), return_inverse=True)
    X = encoder.transform(table.X)
    rows = Rows(X, np.asarray(encoder.categorical_), y, len(classes), np.ones(len(y)))
    return rows.take(np.random.default_rng(0).permutation(len(y))[:n_rows])


def split(rows):
    return train_test_split(np.arange(len(rows.y)), stratify=rows.y, random_state=0)


def model(name, rows, **options):
    return CLASSIFIERS.get(name)(categorical_features=rows.categorical, **options)


def plain_ffnn(n_columns):
    stack = [keras.Input((n_columns,))]
    for units, rate in zip((48, 128, 88, 188), (0.25, 0.45, 0.25, 0.3), strict=True):
        stack += [layers.Dense(units, "relu"), layers.Dropout(rate)]
    network = keras.Sequential([*stack, layers.Dense(1, "sigmoid")])
    network.compile("adam", "binary_crossentropy")
    return network


def plain_mhcnn(n_columns):
    inputs, heads = keras.Input((n_columns,)), []
    for block in np.array_split(np.arange(n_columns), 3):
        x = layers.Reshape((-1, 1))(inputs[:, int(block[0]) : int(block[-1]) + 1])
        for filters in (32, 64):
            x = layers.Conv1D(filters, 3, padding="same", activation="relu")(x)
        heads.append(layers.Dense(64, "relu")(layers.Flatten()(x)))
    outputs = layers.Dense(2, "softmax")(layers.Dense(64, "relu")(layers.Concatenate()(heads)))
    network = keras.Model(inputs, outputs)
    network.compile("adam", "sparse_categorical_crossentropy")
    return network


def plain_cnn(n_columns):
    stack = [keras.Input((n_columns, N_BINS, 1))]
    for filters in (16, 32):
        stack.append(layers.Conv2D(filters, 3, padding="same", activation="relu"))
        stack.append(layers.MaxPooling2D(padding="same"))
    stack += [layers.Flatten(), layers.Dense(30, "relu"), layers.Dense(2, "softmax")]
    network = keras.Sequential(stack)
    network.compile("adam", "sparse_categorical_crossentropy")
    return network


def evaluator_speed(table, n_rows, name, plain, epochs=10, batch_size=128, n_subsets=32):
    rows = rows_of(table, n_rows)
    (train, test), X = split(rows), scale(rows.X, np.zeros_like(rows.categorical), "quantile")
    masks = np.random.default_rng(0).random((n_subsets, X.shape[1])) < 0.5

    def fit_plain(mask):
        network = plain(int(mask.sum()))
        network.fit(X[train][:, mask], rows.y[train], batch_size, epochs, verbose=0)
        network.predict(X[test][:, mask], batch_size, verbose=0)

    fit_plain(masks[-1])
    baseline = seconds(lambda: [fit_plain(mask) for mask in masks[:3]], 1, warm=False) / 3
    ours = model(name, rows, epochs=epochs, batch_size=batch_size, patience=None)
    predict = ours.batch_predictor(rows, [(train, test)])
    first = seconds(lambda: predict(masks[:1], [{}]), 1, warm=False)
    each = seconds(lambda: predict(masks, [{}] * n_subsets), 1, warm=False) / n_subsets
    return {
        "table": table,
        "network": name,
        "plain Keras s": baseline,
        "featsift s": each,
        "ratio": baseline / each,
        "first call s": first,
    }


def evaluators():
    results = [
        evaluator_speed(table, n_rows, name, plain)
        for table, n_rows in (("BreastEW", None), ("nsl-kdd", 5000))
        for name, plain in (("ffnn", plain_ffnn), ("mhcnn", plain_mhcnn))
    ]
    show("Per subset of half the columns: one split, 10 epochs, batch 128", results)


def cnn():
    rows = rows_of("nsl-kdd", 4096).take(columns=slice(20))
    ours = model("cnn", rows, epochs=0).fit(rows.X, rows.y)
    bins = to_bins(rows.X, ours.preparation_)
    images = (bins[..., None, None] == np.arange(N_BINS)[:, None]).astype(np.float32)
    plain = plain_cnn(20)
    baseline = seconds(lambda: plain.fit(images, rows.y, 32, verbose=0), 2)
    fast = seconds(lambda: ours.partial_fit(rows.X, rows.y), 2)
    result = {"plain Keras s": baseline, "featsift s": fast, "ratio": baseline / fast}
    show("One cnn epoch: 4,096 NSL-KDD rows, 20 columns, batch 32", [result])


def anfis_against_peer(table, n_rows, n_columns, n_memberships):
    from anfis_toolbox import ANFISClassifier

    rows = rows_of(table, n_rows)
    # The peer has a rule for every combination of memberships, so it can take only a few columns.
    train, test = split(rows)
    varying = np.flatnonzero(np.ptp(rows.X[train], axis=0))
    strengths = f_classif(rows.X[train][:, varying], rows.y[train])[0]
    columns = varying[np.argsort(-strengths)[:n_columns]]
    X, y = scale(rows.X[:, columns], np.zeros(n_columns, dtype=bool), "minmax"), rows.y
    ANFISClassifier(n_mfs=2, epochs=1).fit(X[train], y[train])
    peer = ANFISClassifier(n_mfs=n_memberships, random_state=0)
    baseline = seconds(lambda: peer.fit(X[train], y[train]), 1, warm=False)
    peer_accuracy = np.mean(peer.predict(X[test]) == y[test])
    ours = CLASSIFIERS.get("anfis")()
    fast = seconds(lambda: ours.fit(X[train], y[train]))
    return {
        "table": table,
        "columns": n_columns,
        "peer rules": n_memberships**n_columns,
        "peer s": baseline,
        "featsift s": fast,
        "ratio": baseline / fast,
        "peer accuracy": peer_accuracy,
        "accuracy": ours.score(X[test], y[test]),
    }


def anfis():
    rows = rows_of("nsl-kdd")
    whole = seconds(lambda: model("anfis", rows).fit(rows.X, rows.y))
    show("Fitting anfis on NSL-KDD 20%", [{"rows": len(rows.y), "seconds": whole}])
    cases = [("Wine", None, 5, 3), ("BreastEW", None, 5, 3), ("nsl-kdd", 2000, 5, 3)]
    show("anfis against anfis-toolbox, defaults", [anfis_against_peer(*each) for each in cases])


def memory():
    rows, rng, results = rows_of("BreastEW"), np.random.default_rng(0), []
    predict = model("ffnn", rows, epochs=2).batch_predictor(rows, [tuple(split(rows))])
    for done in range(200, 1001, 200):
        predict(rng.random((200, rows.X.shape[1])) < 0.5, [{}] * 200)
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        results.append({"evaluations": done, "resident MB": pages * resource.getpagesize() / 1e6})
    show("Memory while ffnn scores BreastEW subsets (Linux)", results)


def accuracy(names=("anfis", "ffnn", "lstm", "mhcnn", "gated-cnn", "cnn")):
    rows, results = rows_of("nsl-kdd"), []
    train, test = (rows.take(part) for part in split(rows))
    for name in names:
        start = time.perf_counter()
        fitted = model(name, rows).fit(train.X, train.y)
        result = {"model": name, "fit s": time.perf_counter() - start}
        if name == "anfis":
            results.append(result | {"accuracy": fitted.score(test.X, test.y)})
        else:
            results.append(result | quantization_report(fitted, test.X, test.y))
    show("NSL-KDD 20%, binary, all columns, defaults, a quarter held out", results)


def gpu():
    try:
        jax_device("gpu")
    except OptionError:
        print("\nNo GPU, so the GPU paths are left out.")
        return
    from featsift import Evaluator

    rows, table, times = rows_of("nsl-kdd"), load("nsl-kdd"), {}
    masks = np.random.default_rng(0).random((64, rows.X.shape[1])) < 0.5
    for device in ("cpu", "gpu"):
        network = model("cnn", rows, epochs=0, device=device).fit(rows.X, rows.y)
        knn = CLASSIFIERS.get("knn")(device=device)
        evaluator = Evaluator(table.X, table.y, estimator=knn)
        evaluator.score(masks[:32])
        times[device] = [
            seconds(lambda network=network: network.partial_fit(rows.X, rows.y), 1),
            seconds(lambda evaluator=evaluator: evaluator.score(masks[32:]), 1, warm=False),
        ]
    jobs = zip(("cnn epoch", "32 knn subsets"), times["cpu"], times["gpu"], strict=True)
    results = [{"job": job, "cpu s": a, "gpu s": b, "ratio": a / b} for job, a, b in jobs]
    show("GPU against CPU on NSL-KDD 20%", results)


PARTS = {part.__name__: part for part in (evaluators, cnn, anfis, memory, accuracy, gpu)}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        if part not in PARTS:
            sys.exit(f"Unknown part {part!r}. Choose from: {', '.join(PARTS)}.")
        PARTS[part]()
