"""The examples that come with the package."""

from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path


@dataclass(frozen=True)
class Example:
    """A table to start from, with its `settings`, and any `later` table to try the rule on."""

    title: str
    description: str
    table: str
    settings: dict[str, str | list[str]]
    later: str | None = None


EXAMPLES = {
    "churn": Example(
        "Customers who leave",
        "2,000 made-up customers. Build a model, and decide whom to call.",
        "churn.csv",
        {"label": "churned", "use": ["ignore:score", "ignore:old_score"]},
        later="next_month.csv",
    ),
    "marker": Example(
        "A clinical marker",
        "140 made-up patients. Find the laboratory value that signals a poor outcome.",
        "markers.csv",
        {"label": "outcome", "positive": "poor", "score": "marker_a"},
    ),
    "campaign": Example(
        "A campaign",
        "6,000 made-up customers, of whom a random half got a call. Find whom a call keeps.",
        "trial.csv",
        {
            "label": "churned",
            "use": ["ignore:score"],
            "goal": "campaign",
            "treated": "called",
            "outcome": "234",
            "action": "60",
        },
        later="next_month.csv",
    ),
}


def path_of(name: str) -> Path:
    return Path(str(files("cutwise_examples") / name))
