"""The published comparison of five selectors on NSL-KDD, repeated on equal terms.

    python examples/compare_published_selectors.py KDDTrain+.txt.gz

Fusion and SCMWOA are reconstructed from their papers, and the estimator here is knn unless you
name another, so this tests the published order and does not reproduce the published figures.
"""

import argparse

from featsift import compare, read_table
from featsift.reports import write_report

# Label: the method, and the accuracy in percent that was published for it.
PUBLISHED = {
    "Fusion + BEFS": ("fusion", 99.7261),
    "SCMWOA": ("scmwoa", 99.0235),
    "mRMR": ("mrmr", 98.1),
    "Relief": ("relieff", 97.9),
    "SVD": ("svd", 96.2567),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("path", help="an NSL-KDD file, such as KDDTrain+.txt.gz")
    parser.add_argument("--estimator", default="knn")
    parser.add_argument("--budget", type=int, default=300, help="evaluations per method and split")
    parser.add_argument("--max-rows", type=int, default=5000, help="rows that a search samples")
    parser.add_argument("--repeats", type=int, default=2, help="shuffles of the five outer folds")
    options = vars(parser.parse_args())

    comparison = compare(
        read_table(options.pop("path"), preset="nsl-kdd"),
        {label: method for label, (method, _) in PUBLISHED.items()},
        scoring="accuracy",
        parent="runs",
        **options,
    )
    table = comparison.to_frame()[["score", "low", "high", "size", "seconds", "stability"]]
    table["published"] = {label: percent / 100 for label, (_, percent) in PUBLISHED.items()}
    print(table.round(4).to_string(na_rep=""), comparison.verdict, sep="\n\n")
    for label, cause in comparison.failed.items():
        print(f"{label} failed: {cause}")
    print(f"Report: {write_report(comparison)}")


if __name__ == "__main__":
    main()
