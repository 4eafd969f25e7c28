"""Write the synthetic data that the README and the manual use. No row describes a real person.

churn.csv is one month's customers with their outcomes, and next_month.csv a later draw from the same population.
`score` is a model's probability of churn, and `old_score` that of a weaker model, which sees only the tenure
and the charge. markers.csv is a small clinical study of two skewed blood markers. months.csv follows the same
customers for six months. after_calls.csv is next month's call list, with the outcomes after the calls.
trial.csv is an experiment in which a random half of 6,000 customers was called. cohort.csv follows patients until a
relapse or their last visit.
"""

import csv
from pathlib import Path

import numpy as np

import cutwise

CONTRACTS = {"monthly": 0.0, "one year": -1.1, "two years": -2.0}


def customers(first_number, rows, rng):
    contract = rng.choice(list(CONTRACTS), rows, p=[0.55, 0.25, 0.2])
    tenure = np.ceil(72 * rng.beta(0.9, 1.3, rows)).astype(int)
    charge = rng.uniform(20, 110, rows).round(2)
    calls = rng.poisson(1.2, rows)
    seen = -0.04 * tenure + 0.022 * (charge - 65)
    log_odds = -0.4 + seen + 0.5 * calls + np.array([CONTRACTS[each] for each in contract])
    score, old_score = (1 / (1 + np.exp(-each)) for each in (log_odds, 0.8 * seen - 0.2))
    return {
        "customer": [f"C{number:05}" for number in range(first_number, first_number + rows)],
        "contract": contract,
        "tenure": tenure,
        "monthly_charge": charge,
        "support_calls": calls,
        "churned": np.where(rng.random(rows) < score, "yes", "no"),
        "score": score.round(4),
        "old_score": old_score.round(4),
    }


def patients(rows, rng):
    poor = rng.random(rows) < 0.35
    severity = rng.normal(size=rows)
    return {
        "outcome": np.where(poor, "poor", "good"),
        "sex": rng.choice(["female", "male"], rows),
        "marker_a": np.exp(0.5 * (severity + rng.normal(size=rows)) + 1.0 * poor - 2).round(2),
        "marker_b": np.exp(0.4 * (severity + rng.normal(size=rows)) + 0.3 * poor + 2.5).round(1),
    }


def months(subjects, count, rng):
    usual = rng.normal(size=subjects)
    log_odds = np.tile(usual, count) + rng.normal(0, 0.5, subjects * count) - 1.5
    return {
        "customer": [f"C{number:05}" for number in range(5001, 5001 + subjects)] * count,
        "month": np.repeat([f"2025-{month:02}" for month in range(1, count + 1)], subjects),
        "churned": np.where(rng.random(subjects * count) < 1 / (1 + np.exp(-log_odds)), "yes", "no"),
        "score": (1 / (1 + np.exp(-log_odds))).round(3),
    }


def after_calls(folder, rng):
    """Next month's call list with its outcomes, if a call keeps four in ten of those who would have left."""
    fitted = cutwise.fit(cutwise.read(folder / "churn.csv"), "churned", ignore=["score", "old_score"])
    rule = cutwise.choose(fitted, cutwise.Value(tp=174, fp=-60), at_most={"flagged": 300}).rule
    listed = rule.apply(cutwise.read(folder / "next_month.csv"), capacity=300, holdout=0.25)
    stays = (listed["act"] == 1).to_numpy() & (rng.random(len(listed)) < 0.4)
    columns = listed.drop("score", "old_score", "probability").to_dict(as_series=False)
    return columns | {"churned": np.where(stays, "no", columns["churned"])}


def trial(rows, rng):
    """A call keeps most of those who have asked for support, and none of the others."""
    table = customers(10_001, rows, rng)
    called = rng.random(rows) < 0.5
    stays = called & (table["support_calls"] >= 2) & (rng.random(rows) < 0.8)
    kept = {name: values for name, values in table.items() if name != "old_score"}
    return kept | {"churned": np.where(stays, "no", table["churned"]), "called": np.where(called, "yes", "no")}


def cohort(rows, rng):
    """Patients who joined over eight years, so that many have been followed for less than five."""
    age, nodes, marker = rng.integers(35, 80, rows), rng.geometric(0.3, rows) - 1, rng.normal(size=rows)
    relapse = rng.exponential(9 / np.exp(0.2 * (nodes - 2) + 0.6 * marker - 0.015 * (age - 55)))
    followed = rng.uniform(1, 9, rows)
    return {
        "patient": [f"P{number:04}" for number in range(1, rows + 1)],
        "age": age,
        "nodes": nodes,
        "marker": np.exp(0.5 * marker + 2).round(1),
        "years": np.minimum(relapse, followed).round(2),
        "relapsed": np.where(relapse <= followed, "yes", "no"),
    }


def write(name, columns):
    with Path(__file__).with_name(name).open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([columns, *zip(*columns.values(), strict=True)])


if __name__ == "__main__":
    rng = np.random.default_rng(1)
    write("churn.csv", customers(1, 2000, rng))
    write("next_month.csv", customers(2001, 2000, rng))
    write("markers.csv", patients(140, rng))
    write("months.csv", months(300, 6, rng))
    write("after_calls.csv", after_calls(Path(__file__).parent, rng))
    write("trial.csv", trial(6000, rng))
    write("cohort.csv", cohort(600, rng))
