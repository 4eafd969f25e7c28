"""Notes on a fit, and the reasons for how it took a column."""

from collections.abc import Mapping, Sequence

from cutwise.core.text import amount, counted, exactly, listed, percent
from cutwise.core.wording.note import note
from cutwise.core.wording.options import option


@note
def identifier() -> str:
    return "an identifier"


@note
def subjects() -> str:
    return "an identifier of subjects"


@note
def few_rows_each() -> str:
    return "many values with few rows each, which new data may not have"


@note
def works_as_categories() -> str:
    return "numbers that predict far better as categories than as a slope"


@note
def special_codes(codes: Sequence[float]) -> str:
    return f"{' and '.join(map(exactly, codes))} taken as a code, with its own term"


@note
def errors_as_blanks(errors: Mapping[str, int]) -> str:
    return f"{counted(sum(errors.values()), 'spreadsheet error')} ({', '.join(sorted(errors))}) taken as blank"


@note
def serial() -> str:
    return "an identifier, as its whole numbers never repeat"


@note
def has_a_unit(example: str) -> str:
    return f"text such as {example!r}. Remove the unit to use it"


@note
def only_rare_levels() -> str:
    return "too varied, as every level is rare"


@note
def dates() -> str:
    return "dates, times or durations"


@note
def constant() -> str:
    return "constant"


@note
def empty() -> str:
    return "empty"


@note
def unreadable(cause: str) -> str:
    return f"unreadable. {cause}"


@note
def collinear() -> str:
    return "determined by earlier columns"


@note
def deselected() -> str:
    return f"dropped by {option('select', True)}"


@note
def codes() -> str:
    return "codes, not measurements"


@note
def has_words() -> str:
    return "words among the numbers"


@note
def words_as_blanks() -> str:
    return "its few words count as blanks"


@note
def how_to_overrule() -> str:
    return (
        f"To change how a column is used, name it in {option('numbers')}, {option('categories')} or {option('ignore')}."
    )


@note
def set_aside(reasons: Mapping[str, str]) -> str:
    return f"Set aside: {', '.join(f'{name} ({reason})' for name, reason in reasons.items())}."


@note
def collinear_terms(names: Sequence[str]) -> str:
    return f"{counted(len(names), 'term')} dropped as exactly collinear with earlier ones: {listed(names)}."


@note
def carries_the_auc(features: Sequence[str], auc_without: float) -> str:
    is_one = len(features) == 1
    return (
        f"Much of the AUC comes from {' and '.join(features)}: without {'that column' if is_one else 'those columns'}, "
        f"the AUC is {auc_without:.2f}. {'Is it' if is_one else 'Are they'} known before the outcome? If not, give "
        f"{option('ignore', list(features))}."
    )


@note
def one_class(terms: Sequence[str]) -> str:
    return (
        f"The rows with {listed(terms)} are all positive or all negative, so the coefficient would be infinite. A weak "
        "penalty keeps it finite, and it has no p-value or interval."
    )


@note
def separated(terms: Sequence[str]) -> str:
    return (
        f"The classes are separated by {listed(terms, 4)}, so their coefficients would be infinite. A weak penalty "
        "keeps those coefficients finite, and they have no p-values or intervals."
    )


@note
def no_better_than_chance() -> str:
    return "On rows that the model has not seen, these features do no better than chance."


@note
def incomplete_rows(rows: int, tp: float, positives: float, fp: float, negatives: float) -> str:
    found = f" ({percent(tp / positives)})" if positives else ""
    return (
        f"These figures are for complete cases, but the rule also decides the {counted(rows, 'row')} with a blank. "
        f"Among those rows, the rule finds {amount(tp)} of {counted(positives, 'positive')}{found}, and wrongly flags "
        f"{amount(fp)} of {counted(negatives, 'negative')}."
    )


@note
def not_on_the_card() -> str:
    return "not selected for the card"


@note
def predicts_censoring() -> str:
    return "follow-up ends sooner for some of its values, which a model would mistake for risk"


@note
def only_in_positives(features: Sequence[str]) -> str:
    return (
        f"A row is always positive if its {' or '.join(features)} differs from the usual value. Is that known before "
        f"the outcome? If not, give {option('ignore', list(features))}."
    )
