"""The library's calls, each beside its fastest peer or a bare script."""

import tempfile
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import polars_ds
import rapidstats.metrics
import scors
from fitting import logistic
from scipy.special import expit, logit
from scipy.stats import rankdata
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import auc, confusion_matrix, precision_recall_curve, roc_curve
from sklearn.model_selection import TunedThresholdClassifierCV, cross_val_predict
from timing import draw, header, peak_bytes, race, row, versus

import cutwise
from cutwise.sklearn import CutoffClassifier

COLUMNS = "ms", "peer", "speed / peer"


def curve_race(name, labels, scores, weights=None):
    def ours():
        curve = cutwise.roc(labels, scores, weights=weights)
        return curve.auc, cutwise.choose(curve, "youden").confusion.youden

    frame = pl.DataFrame({"y": labels.astype(np.uint32), "s": scores})
    peers = {
        "scors": lambda: scors.roc_auc(labels.view(np.uint8), scores, weights=weights),
        "rapidstats": lambda: rapidstats.metrics.roc_auc(labels, scores, sample_weight=weights),
    }
    if weights is None:
        peers["polars-ds"] = lambda: frame.select(polars_ds.query_roc_auc("y", "s")).item()
    runners = {"ours": ours, "sort": lambda: np.sort(scores)[0], **peers}
    runners["sklearn"] = lambda: roc_curve(labels, scores, sample_weight=weights)
    answers, times = race(runners, max(3, min(10**7 // len(labels), 200)))
    fpr, tpr, _ = answers["sklearn"]
    np.testing.assert_allclose(answers["ours"], [auc(fpr, tpr), (tpr - fpr).max()], atol=1e-9)
    np.testing.assert_allclose([answers[peer] for peer in peers], answers["ours"][0], atol=1e-6)
    fastest, own = min(peers, key=times.get), times["ours"]
    row(
        name,
        f"{1000 * own:.3g}",
        f"{times['sklearn'] / own:.1f}x",
        f"{times[fastest] / own:.1f}x ({fastest})",
        f"{own / times['sort']:.1f}",
        f"{peak_bytes(ours) / peak_bytes(runners['sklearn']):.0%}",
    )


def curves():
    header("scores", "ms", "speed / scikit-learn", "speed / fastest AUC", "time / np.sort", "memory / scikit-learn")
    labels, scores = draw(10**7)
    order = np.argsort(scores)
    curve_race("1e4 distinct", *draw(10**4))
    curve_race("1e6 distinct", *draw(10**6))
    curve_race("1e7 distinct", labels, scores)
    curve_race("1e7 probabilities", labels, expit(scores))
    curve_race("1e7 on 100 levels", labels, expit(scores).round(2))
    curve_race("1e7 weighted", labels, scores, np.random.default_rng(1).exponential(size=len(labels)))
    curve_race("1e7 sorted", labels[order], scores[order])
    curve_race("1e7 float32", labels, scores.astype(np.float32))
    curve_race("1e7 piled near 0", labels, expit(6 * scores - 25))


class Ready(ClassifierMixin, BaseEstimator):
    """A model that costs nothing to fit: its probability is its one feature."""

    def fit(self, X, y):
        self.classes_ = np.array([False, True])
        return self

    def predict_proba(self, X):
        return np.hstack([1 - X, X])


def customers(rows):
    """A raw table, with a model's scores."""
    rng = np.random.default_rng(1)
    table = pd.DataFrame({f"x{at}": rng.normal(size=rows) for at in range(6)})
    table["amount"] = rng.lognormal(4, 0.6, rows)
    for at, levels in enumerate((3, 3, 5, 8)):
        table[f"c{at}"] = pd.Series(list("abcdefgh")).take(rng.integers(levels, size=rows)).array
    features, log_odds = list(table), table.x0 + table.x1 / 2 + (table.c0 == "a") - 1.5
    return features, table.assign(
        y=rng.random(rows) < expit(log_odds),
        s=expit(log_odds),
        other=expit(log_odds + table.x2),
        person=np.arange(rows) // 10,
        month=rng.integers(1, 13, rows),
    )


def inputs():
    header("work", *COLUMNS)
    labels, scores = draw(10**7)
    segments = np.random.default_rng(1).integers(50, size=len(labels))
    one = partial(cutwise.roc, labels, scores)
    versus("`roc_by`, 50 segments of 1e7 rows", lambda: cutwise.roc_by(labels, scores, segments), "one curve", one, 7)
    words = pd.Series(["No", "Yes"]).take(labels.astype(int)).reset_index(drop=True)
    for name, column in (("text", words), ("objects", words.astype(object))):
        versus(f"1e7 labels as {name}, in pandas", partial(cutwise.roc, column, scores), "booleans", one, 7)

    features, table = customers(10**4)
    rule = cutwise.choose(cutwise.fit(table, "y", features=features)).rule
    peer, first = logistic(table[features]).fit(table[features], table.y), table[features][:1]
    record, encoded = first.iloc[0].to_dict(), peer[0].transform(first)
    for name, call, values in (
        ("a pipeline's `predict_proba`", peer, first),
        ("the same, on a row already encoded", peer[1], encoded),
    ):
        versus(
            "One record, 11 features",
            lambda: rule.decide(record).flagged,
            name,
            partial(call.predict_proba, values),
            2000,
        )

    labels, scores = draw(10**5)

    def one_resample(rng=np.random.default_rng(0)):  # noqa: B008
        rows = rng.integers(len(labels), size=len(labels))
        return youden(labels[rows], scores[rows])

    ours = lambda: cutwise.bootstrap_cutoffs(cutwise.roc(labels, scores), "youden", resamples=200)
    versus("200 resamples of 1e5 rows", ours, "a scikit-learn loop", lambda: [one_resample() for _ in range(200)], 2)
    models = CutoffClassifier(Ready(), "youden"), TunedThresholdClassifierCV(Ready())
    ours, theirs = (partial(each.fit, expit(scores)[:, None], labels) for each in models)
    versus("`CutoffClassifier` on 1e5 rows, fits costing nothing", ours, "`TunedThresholdClassifierCV`", theirs)

    risks = np.random.default_rng(0).beta(0.5, 6, (100_000, 1000))
    truths = np.random.default_rng(1).random(risks.shape) < risks
    ours = lambda: cutwise.choose(cutwise.roc_each(truths, risks), "f1").cutoffs
    loop = lambda: [best_f1(*each) for each in zip(truths.T, risks.T, strict=True)]
    versus("1,000 labels of 1e5 rows", ours, "a scikit-learn loop", loop, 2)


def best_f1(labels, scores):
    precision, recall, cutoffs = precision_recall_curve(labels, scores)
    return cutoffs[np.nanargmax((precision * recall / (precision + recall))[:-1])]


def youden(labels, scores):
    fpr, tpr, cutoffs = roc_curve(labels, scores)
    return cutoffs[(tpr - fpr).argmax()]


def placements(labels, scores):
    """DeLong's, by Sun and Xu's ranks."""
    ranks = rankdata(scores)
    return [ranks[each] - rankdata(scores[each]) for each in (labels, ~labels)]


def races(table, features):
    """Each feature's name and call, and the shortest script for its main figure."""
    y, s, other = table.y.to_numpy(), table.s.to_numpy(), table.other.to_numpy()
    curve, log_odds = partial(cutwise.roc, y, s), logit(s)[:, None]
    choose = lambda *goal, **options: cutwise.choose(cutwise.roc("y", "s", data=table), *goal, **options)
    model, peer = cutwise.choose(cutwise.fit(table, "y", features=features)).rule, logistic(table[features])
    peer.fit(table[features], y)
    each = lambda column: [youden(part.y, part.s) for _, part in table[[column, "y", "s"]].groupby(column)]
    worth = cutwise.Value(tp="3*amount-60", fp=-60)
    yield (
        "A cut-off, with all its intervals",
        lambda: str(cutwise.choose(curve(), "youden")),
        "`roc_curve`, DeLong",
        lambda: (youden(y, s), placements(y, s)),
    )
    yield (
        "A floor with confidence",
        lambda: cutwise.choose(curve(), "specificity", at_least={"sensitivity": 0.9}, confidence=0.95).cutoff,
        "`roc_curve`",
        lambda: youden(y, s),
    )
    yield (
        "AUC's interval by cluster",
        lambda: cutwise.auc_interval(cutwise.roc(y, s, cluster=table.person.to_numpy())),
        "DeLong in SciPy",
        lambda: placements(y, s),
    )
    yield (
        "`compare`, two scores",
        lambda: cutwise.compare("y", ["s", "other"], data=table).differences,
        "DeLong in SciPy",
        lambda: (placements(y, s), placements(y, other)),
    )
    yield (
        "`calibration`",
        lambda: cutwise.calibration(curve()),
        "scikit-learn's curve and slope",
        lambda: (calibration_curve(y, s, n_bins=10, strategy="quantile"), LogisticRegression().fit(log_odds, y)),
    )
    yield (
        "`gains`",
        lambda: cutwise.gains(curve(), 10).to_dict(),
        "pandas `qcut`",
        lambda: table.y.groupby(pd.qcut(s, 10)).agg(["sum", "size"]),
    )
    yield (
        "Amounts for each row",
        lambda: choose(worth, data=table).rule,
        "Platt's scaling, five folds",
        lambda: cross_val_predict(LogisticRegression(), log_odds, y, method="predict_proba"),
    )
    yield (
        "A grey zone",
        lambda: choose(cutwise.Cost(fp=5, fn=100, review=2)).cutoffs,
        "`roc_curve`",
        lambda: youden(y, s),
    )
    yield (
        "A cut-off for each of 8 segments",
        lambda: choose("youden", per="c3", data=table).cutoffs,
        "`roc_curve` for each",
        lambda: each("c3"),
    )
    yield (
        "`backtest`, 12 months",
        lambda: cutwise.backtest(choose("youden"), "month", data=table),
        "`roc_curve` on each past",
        lambda: [youden(y[past], s[past]) for past in (table.month < month for month in range(2, 13))],
    )
    yield (
        "`fit`, 11 features",
        lambda: cutwise.fit(table, "y", features=features),
        "a pipeline, five folds",
        lambda: (cross_val_predict(peer, table[features], y), peer.fit(table[features], y)),
    )
    yield (
        "`apply` of a model",
        lambda: model.apply(table),
        "a pipeline's `predict_proba`",
        lambda: table.assign(p=peer.predict_proba(table[features])[:, 1]),
    )
    yield (
        "`check` of a model",
        lambda: model.check(table, cluster="none"),
        "the same, and `confusion_matrix`",
        lambda: confusion_matrix(y, peer.predict(table[features])),
    )


def features():
    header("work", "peer", "ms at 1e4 rows", "speed / peer", "ms at 1e6 rows", "speed / peer")
    sizes = [races(*reversed(customers(rows))) for rows in (10**4, 10**6)]
    for both in zip(*sizes, strict=True):
        cells = []
        for (_, ours, _, theirs), rounds in zip(both, (7, 2), strict=True):
            _, times = race({"ours": ours, "theirs": theirs}, rounds)
            cells += [f"{1000 * times['ours']:,.0f}", f"{times['theirs'] / times['ours']:.2g}x"]
        row(both[0][0], both[0][2], *cells)


RANKS = """select (sum(r) filter (y) - count_if(y) * (count_if(y) + 1) / 2) / count_if(y) / count_if(not y)
from (select y, rank() over (order by s) r from rows)"""


def engines():
    header("on 1e7 rows of Parquet", *COLUMNS)
    labels, scores = draw(10**7)
    rule = cutwise.choose(cutwise.roc(labels[:9999], scores[:9999])).rule.reading("s")
    with tempfile.TemporaryDirectory() as folder:
        pl.DataFrame({"y": labels, "s": scores}).write_parquet(path := Path(folder, "rows.parquet"))
        lazy, rows, out = pl.scan_parquet(path), duckdb.read_parquet(str(path)), str(Path(folder, "out.parquet"))

        def chosen(data):
            curve = cutwise.roc("y", "s", data=data)
            return curve.auc, cutwise.choose(curve, "youden").cutoff

        area = lambda: lazy.select(polars_ds.query_roc_auc(pl.col("y").cast(pl.UInt32), "s")).collect().item()
        for name, data, peer, theirs in (
            ("Polars", lazy, "polars-ds, AUC only", area),
            ("DuckDB", rows, "SQL ranks, AUC only", lambda: rows.query("rows", RANKS).fetchall()[0][0]),
        ):
            (found, _), expected = versus(f"AUC and cut-off, in {name}", partial(chosen, data), peer, theirs, 2)
            np.testing.assert_allclose(found, expected, atol=1e-6)
        bare = lazy.with_columns(flagged=pl.col("s") >= 0.5)
        versus(
            "`apply`, in Polars",
            lambda: rule.apply(lazy).sink_parquet(out),
            "a bare query",
            lambda: bare.sink_parquet(out),
            2,
        )
        bare_sql = rows.select("*, s >= 0.5 as flagged")
        versus(
            "`apply`, in DuckDB",
            lambda: rule.apply(rows).write_parquet(out),
            "a bare query",
            lambda: bare_sql.write_parquet(out),
            2,
        )
        counts = rows.aggregate("y, s >= 0.5, count(*), approx_quantile(s, 0.5)")
        versus(
            "`check`, in DuckDB",
            lambda: rule.check(rows, "y"),
            "counts and a median",
            lambda: counts.fetchall(),
            2,
        )
