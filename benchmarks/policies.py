"""Policies beyond one cut-off, on held-out rows, beside empulse, fairlearn and scikit-learn.

Run it as `python benchmarks/policies.py [part ...]`, with the `peers` group and ../shared. It is seeded.
"""

import sys
import warnings
from collections import defaultdict
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.naive_bayes import GaussianNB

import cutwise

SHARED = Path(__file__).parents[2] / "shared/data"
MODELS = (LogisticRegression(max_iter=500), HistGradientBoostingClassifier(max_iter=50, random_state=0), GaussianNB())


class Scores(ClassifierMixin, BaseEstimator):
    """A fitted classifier whose one feature is its probability, so that a peer sees just what cutwise does."""

    classes_ = np.array([0, 1])

    def fit(self, X, y):
        return self

    def __sklearn_is_fitted__(self):
        return True

    def predict_proba(self, X):
        return np.column_stack([1 - np.asarray(X)[:, 0], np.asarray(X)[:, 0]])

    def predict(self, X):
        return (np.asarray(X)[:, 0] > 0.5).astype(int)


def priced_tables():
    """Features, labels, what flagging a positive gains, and what flagging a negative loses."""
    from empulse import datasets

    telco = pd.read_csv(SHARED / "telco.csv").drop(columns=["customerID", "TotalCharges"])
    yield "telco", telco.drop(columns="Churn"), telco.Churn == "Yes", 3.6 * telco.MonthlyCharges - 60, 60
    for name in ("churn_tv_subscriptions", "credit_scoring_pakdd", "upsell_bank_telemarketing", "vub_credit_scoring"):
        found = getattr(datasets, f"load_{name}")(backend=pd)
        own = found.instance_costs
        if "tp_cost" in own:
            stakes = own["fn_cost"] - own["tp_cost"], own["fp_cost"] - own["tn_cost"]
        elif "cl" in own:
            stakes = 0.75 * own["cl"], own["fp_cost"]
        else:
            stakes = np.maximum(1, own["balance"] * 0.25 * 0.02463333) - 1, 1
        yield name, found.data, found.target == 1, *stakes


def scored(features, labels, model, rng, **others):
    """The two thirds of the rows that the model did not learn from, shuffled."""
    X = pd.get_dummies(features).astype(float)
    X = ((X - X.mean()) / X.std()).fillna(0).to_numpy()
    table, order = pd.DataFrame({"y": np.asarray(labels, int), **others}), rng.permutation(len(X))
    train, rest = np.split(order, [len(X) // 3])
    return table.iloc[rest].assign(s=model.fit(X[train], table.y.iloc[train]).predict_proba(X[rest])[:, 1])


def profits(chosen, test, share):
    """The share of perfect foresight's profit, by one cut-off, by expected gain, and by empulse."""
    from empulse.models import CSThresholdClassifier

    curve, places = cutwise.roc("y", "s", data=chosen), share and int(share * len(test))
    mean = cutwise.Value(tp=chosen.gain[chosen.y == 1].mean(), fp=-chosen.loss[chosen.y == 0].mean())
    rules = (cutwise.choose(curve, each, data=chosen).rule for each in (mean, cutwise.Value(tp="gain", fp="-loss")))
    flags = [each.decide(test, capacity=places, force=True).flagged for each in rules]
    costs = {"fn_cost": chosen.gain.to_numpy(), "fp_cost": chosen.loss.to_numpy()}
    peer = CSThresholdClassifier(Scores(), random_state=0).fit(chosen[["s"]].to_numpy(), chosen.y, **costs)
    theirs = peer.predict(test[["s"]].to_numpy(), fn_cost=test.gain.to_numpy(), fp_cost=test.loss.to_numpy()) == 1
    if places:  # It has no capacity, so its own probabilities are ranked by expected gain.
        risks = peer.predict_proba(test[["s"]].to_numpy())[:, 1]
        theirs &= (risks * (test.gain + test.loss) - test.loss).rank(
            method="first", ascending=False
        ).to_numpy() <= places
    earned = np.where(test.y, test.gain, -test.loss)
    return [earned[each].sum() / np.sort(earned.clip(0))[::-1][:places].sum() for each in (*flags, theirs)]


def amounts():
    print("| share of perfect foresight's profit | one cut-off | expected gain | empulse |\n|---|--:|--:|--:|")
    found, rng = defaultdict(list), np.random.default_rng(0)
    for (name, features, labels, gain, loss), model in product(priced_tables(), MODELS):
        table = scored(features, labels, model, rng, gain=np.asarray(gain), loss=np.asarray(loss) + 0.0)
        for rows, share in product((500, 3000), (None, 0.1)):
            result = profits(table[:rows], table[3000:], share)
            found["all, 10% capacity" if share else "all"].append(result)
            found[name] += [] if share else [result]
    for name, results in found.items():
        print(f"| {name} | {' | '.join(f'{100 * each:.1f}' for each in np.mean(results, axis=0))} |")


def segment_values(chosen, test):
    """The value on the test rows of one cut-off, of each segment's own optimum, and of the shrunk cut-offs."""
    goal, curve = cutwise.Value(tp=3, fp=-1), cutwise.roc("y", "s", data=chosen)
    common = cutwise.choose(curve, goal).cutoff
    own = {
        name: cutwise.choose(each, goal).cutoff
        for name, each in cutwise.roc_by("y", "s", "g", data=chosen).items()
        if each.has_both_classes
    }
    separate = np.array([own.get(name, common) for name in test.g], float)
    shrunk = cutwise.choose(curve, goal, per="g", data=chosen).rule.decide(test).flagged
    return [np.where(test.y, 3, -1)[each].sum() for each in (test.s >= common, test.s >= separate, shrunk)]


def segments(samples=8):
    """Real scores, in segments drawn at random. Where they differ, each one's log odds are off by its own amount."""
    print("| value, against one cut-off's | separate optima | shrunk |\n|---|--:|--:|")
    rng, tables = (
        np.random.default_rng(0),
        [each for each in priced_tables() if each[0] in ("telco", "vub_credit_scoring")],
    )
    tables = [scored(features, labels, MODELS[0], rng) for _, features, labels, *_ in tables]
    for count, spread in product((4, 30), (0, 1)):
        totals = np.zeros((len(tables), 3))
        for (place, table), _ in product(enumerate(tables), range(samples)):
            groups = rng.integers(count, size=len(table))
            log_odds = np.log(table.s / (1 - table.s)) + spread * rng.normal(size=count)[groups]
            drawn = table.assign(s=log_odds, g=[f"g{each}" for each in groups]).sample(frac=1, random_state=rng)
            totals[place] += segment_values(drawn[:2000], drawn[2000:])
        ratios = (totals[:, 1:] / totals[:, :1]).mean(axis=0)
        print(f"| {count} segments, {'different' if spread else 'alike'} | {ratios[0]:.3f} | {ratios[1]:.3f} |")


def equal(samples=20):
    from fairlearn.postprocessing import ThresholdOptimizer

    print("| across | gap: one | cutwise | fairlearn | balanced accuracy: one | cutwise | fairlearn |")
    print("|---" + "|--:" * 6 + "|")
    rng, telco = (
        np.random.default_rng(0),
        pd.read_csv(SHARED / "telco.csv").drop(columns=["customerID", "TotalCharges"]),
    )
    for column in ("SeniorCitizen", "InternetService", "PaymentMethod"):
        table = scored(telco.drop(columns="Churn"), telco.Churn == "Yes", MODELS[0], rng, g=telco[column].astype(str))
        results = []
        for _ in range(samples):
            drawn = table.sample(frac=1, random_state=rng)
            chosen, test = drawn[:2300], drawn[2300:]
            plan = cutwise.choose(
                cutwise.roc("y", "s", data=chosen), "youden", per="g", equal="sensitivity", data=chosen
            )
            options = {
                "constraints": "true_positive_rate_parity",
                "objective": "balanced_accuracy_score",
                "prefit": True,
            }
            peer = ThresholdOptimizer(estimator=Scores(), predict_method="predict_proba", **options)
            peer.fit(chosen[["s"]], chosen.y, sensitive_features=chosen.g)
            theirs = peer.predict(test[["s"]], sensitive_features=test.g, random_state=0)
            flags = [
                pd.Series(np.asarray(each, float), test.index)
                for each in (test.s >= plan.single.cutoff, plan.rule.decide(test).flagged, theirs)
            ]
            gaps = [np.ptp(each[test.y == 1].groupby(test.g).mean()) for each in flags]
            results.append([*gaps, *((each[test.y == 1].mean() + 1 - each[test.y == 0].mean()) / 2 for each in flags)])
        means, errors = np.mean(results, axis=0), np.std(results, axis=0) / samples**0.5
        print(
            f"| {column} | {' | '.join(f'{100 * a:.1f} ± {100 * b:.1f}' for a, b in zip(means, errors, strict=True))} |"
        )


def labels():
    dev, test = (pd.read_parquet(SHARED / f"emotions_{part}.parquet") for part in ("dev", "test"))
    curves, truth, scores = cutwise.roc_each("y_*", "p_*", data=dev), test.filter(regex="^y_"), test.filter(regex="^p_")
    for smooth in (False, True):
        cutoffs = np.array(list(cutwise.choose(curves, "f1", smooth=smooth).cutoffs.values()), float)
        print(f"Macro F1 on the test rows, smooth={smooth}: {f1_score(truth, scores >= cutoffs, average='macro'):.4f}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in sys.argv[1:] or ("amounts", "segments", "equal", "labels"):
        globals()[part]()
        print(flush=True)
