"""What a comparison shows, in plain words. It claims only what the tests support."""

from collections.abc import Mapping, Sequence
from typing import Any

from featsift.runs.significance import fewest_tables


def verdict(
    methods: Mapping[str, Any], pairs: Sequence[Mapping[str, Any]], n_tables: int = 1
) -> str:
    """`methods` are in order, best first, and so is each pair."""
    best, *others = methods
    if not others:
        return f"Only {best} finished, so there is nothing to compare."
    leads = "mean rank" if n_tables > 1 else "held-out score"
    wins = {(pair["a"], pair["b"]) for pair in pairs if pair["clear"]}
    beaten = [label for label in others if (best, label) in wins]
    level = [label for label in others if label not in beaten]
    if not level:
        sentences = [f"{best} is clearly better than every other method."]
    elif beaten:
        sentences = [
            f"{best} has the best {leads} and is clearly better than {_listed(beaten)}.",
            f"There is no clear difference between it and {_listed(level, 'or')}.",
        ]
    else:
        between = f"{best} and any other method" if wins else "the methods"
        sentences = [
            f"There is no clear difference between {between}.",
            f"{best} has the best {leads}, but that may be chance.",
        ]
    if rest := sum(winner != best for winner, _ in wins):
        sentences.append(
            f"Among the others, {rest} {'pair differs' if rest == 1 else 'pairs differ'} clearly."
        )
    if 1 < n_tables < (needed := fewest_tables(len(pairs))):
        sentences.append(
            f"{n_tables} tables are too few to tell {len(methods)} methods apart: that takes at "
            f"least {needed}."
        )
    elif (smallest := min([best, *level], key=lambda label: methods[label]["size"])) != best:
        sentences.append(
            f"Of those level with it, {smallest} keeps the fewest columns: "
            f"{methods[smallest]['size']:,.1f} against {methods[best]['size']:,.1f} on average."
        )
    return " ".join(sentences)


def _listed(labels: Sequence[str], word: str = "and") -> str:
    return f"{', '.join(labels[:-1])} {word} {labels[-1]}" if len(labels) > 1 else labels[0]
