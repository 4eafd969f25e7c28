"""The sections that every kind of report has: its notes, its terms and its methods."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from cutwise.core.wording.note import Note
from cutwise.report.blocks import Section, Sentence
from cutwise.report.references import references_in

SHOWN_AS_A_TABLE = ("set_aside",)
"""The codes of the notes that a section of their own repeats."""
ABOUT_COEFFICIENTS = ("collinear_terms", "one_class", "separated")
"""Those that matter only where the coefficients are shown."""
SAID_FIRST = (
    "rewarded_errors",
    "outside_the_scores",
    "worse_on_the_test_rows",
    "one_cutoff_is_better",
    "only_one_cutoff_meets_the_limits",
)
ABOUT_LEAKS = ("carries_the_auc", "only_in_positives")
SAID_WITH_THE_ANSWER = (*ABOUT_LEAKS, *SAID_FIRST)


def with_code(notes: Sequence[Note], *codes: str) -> list[Note]:
    return [note for note in notes if note.code in codes]


def _as_notes(notes: Sequence[Note]) -> list[Sentence]:
    return [
        Sentence(note, "note", shown="detail" if note.code in ABOUT_COEFFICIENTS else "everywhere")
        for note in notes
        if note.code not in SHOWN_AS_A_TABLE
    ]


def warnings(notes: Sequence[Note], preparation: Collection[Note] = ()) -> Section:
    """For a full report, the notes that come before its detail."""
    return Section(
        "Before you act",
        _as_notes(
            [note for note in notes if note not in preparation and note.code not in (*ABOUT_COEFFICIENTS, *SAID_FIRST)]
        ),
        shown="full",
    )


def closing(
    notes: Sequence[Note],
    preparation: Sequence[Note] = (),
    *,
    in_short: str = "",
    terms: Mapping[str, str] | None = None,
    methods: str = "",
    about: str = "",
) -> Iterator[Section]:
    """A brief report ends with its methods `in_short` and all its notes, and a full one with the rest."""
    yield Section(
        "Notes",
        [
            *([Sentence(in_short, "aside", shown="detail")] if in_short else []),
            *_as_notes([note for note in notes if note.code not in SAID_WITH_THE_ANSWER]),
        ],
        shown="brief",
    )
    technical = dict.fromkeys([*preparation, *(note for note in notes if note.code in ABOUT_COEFFICIENTS)])
    yield Section(
        "How the rows were prepared", [Sentence(each.text) for each in _as_notes(list(technical))], shown="full"
    )
    definitions = [Sentence(meaning, "definition", term) for term, meaning in (terms or {}).items()]
    yield Section("What the terms mean", definitions, shown="full")
    paragraphs = zip(("Methods", "Results"), filter(None, methods.split("\n\n")), strict=False)
    quotable = [Sentence(text, "quotable", title) for title, text in paragraphs]
    yield Section(f"Methods and results, for a paper{about}", quotable, shown="full")
    yield Section("References", [Sentence(each, "aside") for each in references_in(methods)], shown="full")
