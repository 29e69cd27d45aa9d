"""An order of classes that brings those together which are taken for each other."""

import numpy as np

from workbench.core.arrays import Floats, Ints


def confused_together(counts: Floats) -> Ints:
    """An order for a square confusion matrix; the groups with most errors come first.

    Pairs are joined from the most confused down, each time turning the two runs of classes so
    that the pair stands as close as it can.
    """
    between = np.triu(counts + counts.T, 1)
    firsts, seconds = np.nonzero(between)
    sizes = np.maximum(counts.sum(axis=1), 1)
    strengths = between[firsts, seconds] / (sizes[firsts] + sizes[seconds])
    runs = {label: [label] for label in range(len(counts))}
    run_of = list(range(len(counts)))
    for pair in np.argsort(-strengths, kind="stable"):
        first, second = int(firsts[pair]), int(seconds[pair])
        if len(runs) == 1:
            break
        if run_of[first] == run_of[second]:
            continue
        left, right = runs[run_of[first]], runs.pop(run_of[second])
        if 2 * left.index(first) < len(left) - 1:
            left.reverse()
        if 2 * right.index(second) > len(right) - 1:
            right.reverse()
        left += right
        for label in right:
            run_of[label] = run_of[first]
    errors = between.sum(axis=0) + between.sum(axis=1)
    ordered = sorted(runs.values(), key=lambda run: -errors[run].sum())
    return np.array([label for run in ordered for label in run], dtype=np.int64)
