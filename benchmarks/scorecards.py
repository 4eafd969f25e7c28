"""Scorecards beside optbinning's on raw public tables: the AUC on rows that played no part, and the time.

Run it as `python benchmarks/scorecards.py FOLDER`, with optbinning installed. The tables are those of fitting.py, and
the peer gets the columns that `fit` kept.
"""

import sys
from pathlib import Path

import numpy as np
from fitting import SPLITS, TABLES, prepared
from optbinning import BinningProcess, Scorecard
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from timing import header, race, row

import cutwise

CARDS = {"all columns": {"points": True}, "6 columns, 20 points": {"max_features": 6, "max_points": 20}}


def peer(features, outcomes):
    categories = list(features.select_dtypes("object"))
    binning = BinningProcess(list(features), categorical_variables=categories)
    return Scorecard(binning, LogisticRegression(max_iter=1000)).fit(features, outcomes)


def measured(path, label, positive):
    sheet = cutwise.read(path)
    fitted = cutwise.fit(sheet, label, positive=positive)
    features = prepared(sheet, fitted)
    features = features.astype(dict.fromkeys(features.select_dtypes("category"), object))
    labels = sheet.categories(label)
    outcomes = np.array([bool(fitted.subject.classes.of(each)) for each in labels.values])[labels.codes] * 1
    aucs = []
    for train, test in SPLITS.split(features, outcomes):
        cards = [cutwise.fit(sheet.take(np.sort(train)), label, positive=positive, **each) for each in CARDS.values()]
        scores = [peer(features.iloc[train], outcomes[train]).predict_proba(features.iloc[test])[:, 1]]
        scores += [card.points(sheet.take(test)) for card in cards]
        aucs.append([*(roc_auc_score(outcomes[test], each) for each in scores), cards[-1].auc])
    kept = np.arange(len(outcomes)) % 5 > 0
    runners = {
        "ours": lambda: cutwise.fit(sheet, label, positive=positive, points=True),
        "whole": lambda: peer(features, outcomes),
        "fold": lambda: peer(features[kept], outcomes[kept]).predict_proba(features[~kept]),
    }
    answers, times = race(runners, 2)
    folds = answers["ours"].folds.count * answers["ours"].folds.repeats
    return np.mean(aucs, axis=0), (times["whole"] + folds * times["fold"]) / times["ours"]


if __name__ == "__main__":
    header("table", "optbinning", *CARDS, "that card's own estimate", "speed / optbinning")
    every = []
    for name, (label, positive) in TABLES.items():
        aucs, speed = measured(Path(sys.argv[1]) / name, label, positive)
        every.append(aucs)
        row(Path(name).stem, *(f"{each:.3f}" for each in aucs), f"{speed:.1f}x")
    row("mean", *(f"{each:.3f}" for each in np.mean(every, axis=0)), "")
