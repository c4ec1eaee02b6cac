"""Real tables with their categories and gaps, as the boosting benchmarks use them."""

import pandas as pd
from common import DATA

from featsift import read_table

# The file, the target, and the identifiers and other outcomes to drop.
TABLES = {
    "titanic": ("messy/titanic.csv", "Survived", ["PassengerId", "Name", "Ticket", "Cabin"]),
    "german": ("messy/german.csv", -1, []),
    "adult": ("messy/adult-train.csv.gz", -1, []),
    "unsw": ("ids/unsw-nb15/UNSW_NB15_training-set.csv.gz", "label", ["id", "attack_cat"]),
    "waveform": ("classic/WaveformEW.csv.gz", -1, []),
    "madelon": ("wide/madelon.mat", -1, []),
    "ames": ("tabular/ames.csv.gz", "SalePrice", ["Order", "PID"]),
    "communities": ("tabular/communities.data.gz", 127, [0, 1, 2, 3, 4]),
    "pol": ("tabular/pol.tsv.gz", -1, []),
    "polish": ("tabular/polish_5year.csv.gz", -1, []),
    "spambase": ("tabular/spambase.tsv.gz", -1, []),
    "dna": ("tabular/dna.tsv.gz", -1, []),
    "basehock": ("wide/BASEHOCK.mat", -1, []),
    "prostate": ("wide/Prostate-GE.mat", -1, []),
    "mfeat": ("tabular/mfeat_factors.tsv.gz", -1, []),
    "wsn": ("ids/wsn-ds/train.parquet", -1, ["id", "who_CH", "Time"]),
}


def cleaned(name):
    """X without repeated rows and constant columns, y, and whether y holds class codes."""
    path, target, dropped = TABLES[name]
    table = read_table(DATA / path, target, drop=dropped)
    first = ~table.X.duplicated().to_numpy()
    X, y = table.X[first].reset_index(drop=True), table.y[first]
    X = X.loc[:, X.nunique(dropna=False) > 1].copy()
    # LightGBM refuses some characters in a name.
    X.columns = [f"c{place}" for place in range(X.shape[1])]
    classifies = table.task == "classification"
    return X, pd.factorize(y, sort=True)[0] if classifies else y.to_numpy(float), classifies
