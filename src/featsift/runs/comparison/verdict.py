"""What a comparison shows, in plain words. It claims only what the tests support."""

from collections.abc import Mapping, Sequence
from typing import Any

from featsift.runs.comparison.significance import fewest_tables

Pairs = Sequence[Mapping[str, Any]]


def verdict(methods: Mapping[str, Any], pairs: Pairs, n_tables: int = 1) -> str:
    """`methods` are in order, best first, and so is each pair."""
    best, *others = methods
    leader = _listed([best])
    if not others:
        return f"Only {leader} finished, so there is nothing to compare."
    leads = f"{leader} has the best {'mean rank' if n_tables > 1 else 'held-out score'}"
    beaten = [pair["b"] for pair in pairs if pair["a"] == best and pair["clear"]]
    level = [label for label in others if label not in beaten]
    n_other_wins = sum(pair["clear"] for pair in pairs) - len(beaten)
    if not level:
        sentences = [f"{leader} is clearly better than every other method."]
    elif beaten:
        sentences = [
            f"{leads} and is clearly better than {_listed(beaten)}.",
            f"There is no clear difference between it and {_listed(level, 'or')}.",
        ]
    elif n_other_wins:
        sentences = [f"{leads}, but there is no clear difference between it and any other method."]
    else:
        sentences = [
            "There is no clear difference between the methods.",
            f"{leads}, but that may be chance.",
        ]
    if 1 < n_tables < (needed := fewest_tables(len(pairs))):
        sentences.append(
            f"{n_tables} tables are too few to tell {len(methods)} methods apart: that takes at "
            f"least {needed}."
        )
    elif (smallest := min([best, *level], key=lambda label: methods[label]["size"])) != best:
        sentences.append(
            f"Of the methods that it does not clearly beat, {_listed([smallest])} keeps the fewest "
            f"columns: {methods[smallest]['size']:,.1f} against {methods[best]['size']:,.1f}."
        )
    if n_other_wins:
        differ = "pair differs" if n_other_wins == 1 else "pairs differ"
        sentences.append(f"Among the other methods, {n_other_wins} {differ} clearly.")
    return " ".join(sentences)


def _listed(labels: Sequence[str], word: str = "and") -> str:
    # Without quotes, the names all and random would read as ordinary words.
    *first, last = (f"'{label}'" for label in labels)
    return f"{', '.join(first)} {word} {last}" if first else last
