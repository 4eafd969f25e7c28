"""Rules for whom to act on: their gain beside scikit-uplift's, and how honest their estimates are.

Run it as `python benchmarks/campaigns.py FOLDER`, where the folder has hillstrom.parquet and starbucks_*.parquet.
Without a folder it runs the simulation, which needs no peer.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from timing import header, race, row

import cutwise

HALVINGS = 6


def experiments(folder):
    """Each one's table with the columns y and t, what an outcome earns, and what an action costs."""
    mails = pd.read_parquet(folder / "hillstrom.parquet").drop(columns=["conversion", "spend"])
    for name, cost in (("Womens", 0.045), ("Mens", 0.075)):
        table = mails[mails.segment.isin([f"{name} E-Mail", "No E-Mail"])].rename(columns={"visit": "y"})
        yield f"Hillstrom, {name}", table.assign(t=table.segment != "No E-Mail").drop(columns="segment"), 1, cost
    table = pd.concat(map(pd.read_parquet, sorted(folder.glob("starbucks_*.parquet")))).rename(
        columns={"purchase": "y"}
    )
    yield "Starbucks", table.assign(t=table.Promotion == "Yes").drop(columns=["ID", "Promotion"]), 10, 0.15


def gain(table, flagged, worth, cost):
    """For each 1,000 rows of the table."""
    rates = table[flagged].groupby("t").y.mean()
    return 1000 * flagged.mean() * (worth * (rates[True] - rates[False]) - cost) if len(rates) == 2 else 0


def peers():
    from sklearn.ensemble import GradientBoostingClassifier, HistGradientBoostingClassifier
    from sklearn.linear_model import LogisticRegression
    from sklift.models import SoloModel, TwoModels

    def boosted():
        return HistGradientBoostingClassifier(random_state=0)

    return {
        "two logistic": lambda: TwoModels(LogisticRegression(), LogisticRegression()),
        "one boosted": lambda: SoloModel(boosted()),
        "two boosted": lambda: TwoModels(boosted(), boosted()),
        "one boosted, exact": lambda: SoloModel(GradientBoostingClassifier(random_state=0)),
    }


def encoded(table):
    features = pd.get_dummies(table.drop(columns=["y", "t"]), dtype=float)
    return ((features - features.mean()) / features.std()).to_numpy()


def gains(folder):
    header("experiment", "everyone", *peers(), "cutwise", "its standard error", "its estimate")
    for name, table, worth, cost in experiments(folder):
        features, found = encoded(table), []
        for halving in range(HALVINGS):
            own = (np.random.default_rng(halving // 2).random(len(table)) < 0.5) ^ bool(halving % 2)
            train, test = table[own], table[~own]
            flags = [np.ones(len(test), bool)]
            for peer in peers().values():
                fitted = peer().fit(features[own], train.y.to_numpy(), train.t.to_numpy() * 1)
                flags.append(fitted.predict(features[~own]) * worth > cost)
            choice = cutwise.choose(cutwise.fit(train, "y", treated="t"), cutwise.Value(outcome=worth, action=-cost))
            flags.append(choice.rule.decide(test).flagged)
            error = (choice.expected.high - choice.expected.value) / 1.96 / np.sqrt(2)
            estimates = [1000 * each / len(train) for each in (error, choice.expected.value)]
            found.append([*(gain(test, each, worth, cost) for each in flags), *estimates])
        row(name, *(f"{each:.1f}" for each in np.mean(found, axis=0)))


def speed(folder):
    boosted = {name: peer for name, peer in peers().items() if name.endswith("boosted")}
    header("experiment", "cutwise, s", *boosted)
    for name, table, worth, cost in experiments(folder):
        features, outcomes, treated = encoded(table), table.y.to_numpy(), table.t.to_numpy() * 1

        def with_folds(peer, features=features, outcomes=outcomes, treated=treated):
            folds = np.arange(len(features)) % 5
            for kept in (folds != fold for fold in range(6)):
                peer().fit(features[kept], outcomes[kept], treated[kept]).predict(features[~kept | kept.all()])

        def ours(table=table, values=cutwise.Value(outcome=worth, action=-cost)):  # noqa: B008
            return cutwise.choose(cutwise.fit(table, "y", treated="t"), values).expected

        _, times = race(
            {"ours": ours} | {each: lambda peer=peer: with_folds(peer) for each, peer in boosted.items()}, 2
        )
        row(name, f"{times['ours']:.2f}", *(f"{times[each] / times['ours']:.1f}x" for each in boosted))


EFFECTS = {
    "the same for all, and just pays": lambda x: np.full(len(x), 0.05),
    "none": lambda x: np.zeros(len(x)),
    "rises a little with the score": lambda x: 0.05 + 0.03 * np.tanh(x),
    "rises steeply": lambda x: 0.05 + 0.15 * np.tanh(x),
}


def population(effect, rows, rng):
    x, treated = rng.normal(size=(4, rows)), rng.random(rows) < 0.5
    risks = 0.15 + 0.2 / (1 + np.exp(-x[1])) + treated * effect(x[0])
    return pd.DataFrame({"y": rng.random(rows) < risks, "t": treated} | dict(zip("abcd", x, strict=True)))


def honesty(samples=150):
    header("the action's effect", "rows", "rule", "true gain", "in the file", "expected", "interval covers")
    values = cutwise.Value(outcome=1, action=-0.05)
    for name, effect in EFFECTS.items():
        for rows, is_fitted in ((2000, False), (20_000, False), (5000, True)):
            rng, found = np.random.default_rng(rows), []
            new = population(effect, 50_000, rng)
            for _ in range(samples):
                table = population(effect, rows, rng)
                curve = (
                    cutwise.fit(table, "y", treated="t")
                    if is_fitted
                    else cutwise.roc(table.y, table.a, treated=table.t)
                )
                choice = cutwise.choose(curve, values)
                if expected := choice.expected:
                    truth = rows * np.mean(choice.rule.decide(new).flagged * (effect(new.a) - 0.05))
                    figures = 1000 / rows * np.array([truth, choice.here.money.value, expected.value])
                    found.append([*figures, 100 * (expected.low <= truth + 1e-9 and truth - 1e-9 <= expected.high)])
            row(
                name,
                f"{rows:,}",
                "fit" if is_fitted else "choose",
                *(f"{each:z.1f}" for each in np.mean(found, axis=0)),
            )


if __name__ == "__main__":
    if len(sys.argv) > 1:
        gains(Path(sys.argv[1]))
        speed(Path(sys.argv[1]))
    else:
        honesty()
