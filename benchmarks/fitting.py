"""`fit` beside scikit-learn on raw public tables: the AUC on rows that played no part, and the time.

Run it as `python benchmarks/fitting.py FOLDER`, where the folder has the files of TABLES. The peers get the columns
that `fit` kept, already as numbers or text, so that only the models are compared.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedShuffleSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import cutwise

TABLES = {
    "tables/leads.csv": ("Converted", 1),
    "tables/kidney.csv": ("classification", "ckd"),
    "tables/loan.csv": ("Loan_Status", "Y"),
    "tables/stroke.csv": ("stroke", 1),
    "tables/titanic.csv": ("Survived", 1),
    "tables/attrition.csv": ("Attrition", 1),
    "tables/bank.csv": ("conversion", "yes"),
    "tables/credit_default.xls": ("default payment next month", 1),
    "telco.csv": ("Churn", "Yes"),
}
SPLITS = StratifiedShuffleSplit(5, test_size=0.3, random_state=0)


def prepared(sheet, fitted):
    def text(name):
        column = sheet.categories(name)
        return pd.Categorical(np.array([str(each) for each in column.values])[column.codes])

    kinds = {each.name: each.kind for each in fitted.columns if each.kind != "set aside"}
    return pd.DataFrame(
        {name: sheet.numbers(name, lenient=True) if kind == "number" else text(name) for name, kind in kinds.items()}
    )


def logistic(features):
    numbers = list(features.select_dtypes("number"))
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler()), numbers),
        (OneHotEncoder(handle_unknown="ignore"), [name for name in features if name not in numbers]),
    )
    return make_pipeline(columns, LogisticRegression(max_iter=1000))


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def measured(path, label, positive):
    """The rows undecided, the four mean AUCs, and the speed of a fit with its folds against scikit-learn's."""
    sheet = cutwise.read(path, [label])
    raw, whole = sheet.to_polars(), cutwise.fit(sheet, label, positive=positive)
    labels = (raw[label].cast(str).str.strip_chars() == str(positive)).to_numpy()
    features, undecided, aucs = prepared(sheet, whole), 0, []
    for train, test in SPLITS.split(features, labels):
        rules = [
            cutwise.Rule.of(cutwise.choose(cutwise.fit(raw[train], label, positive=positive, curved=curved)))
            for curved in (False, True)
        ]
        decisions = [rule.decide(raw[test]) for rule in rules]
        undecided += sum(each.count.undecided for each in decisions)
        peers = (logistic(features), HistGradientBoostingClassifier(random_state=0))
        fitted = (peer.fit(features.iloc[train], labels[train]) for peer in peers)
        scores = [each.scores for each in decisions] + [
            each.predict_proba(features.iloc[test])[:, 1] for each in fitted
        ]
        aucs.append([roc_auc_score(labels[test], each) for each in scores])

    def theirs():
        logistic(features).fit(features, labels)
        for _ in range(whole.folds.repeats):
            cross_val_predict(logistic(features), features, labels, method="predict_proba")

    ratio = seconds(theirs) / seconds(lambda: cutwise.fit(sheet, label, positive=positive))
    return undecided, np.mean(aucs, axis=0), ratio


if __name__ == "__main__":
    print("| table | undecided | default | `--curved` | scikit-learn | boosting | speed / scikit-learn |")
    print("|---" * 7 + "|")
    found = []
    for name, labelling in TABLES.items():
        undecided, aucs, ratio = measured(Path(sys.argv[1], name), *labelling)
        found.append(aucs)
        print(f"| {Path(name).stem} | {undecided} | {' | '.join(f'{each:.3f}' for each in aucs)} | {ratio:.1f}x |")
    print(f"| mean | | {' | '.join(f'{each:.3f}' for each in np.mean(found, axis=0))} | |")
