"""The confusion matrix."""

from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patches import Rectangle

from cutwise.core.text import amount, percent
from cutwise.render.colours import BLUE, INK, ORANGE
from cutwise.render.plot.frame import TEXT_SIZE, Drawable, about, as_choice, axes_or_new, cutoff_label, finish
from cutwise.render.plot.lettering import clipped, ems, literal


def confusion(result: Drawable, ax: Axes | None = None) -> Axes:
    """The four counts at the cut-off, each shaded by its share of its class."""
    choice, ax = as_choice(result), axes_or_new(ax)
    at, subject = choice.confusion.restated, choice.curve.subject
    cells = (
        (0, 0, "true positives", at.tp, at.sensitivity),
        (1, 0, "false negatives", at.fn, at.fnr),
        (0, 1, "false positives", at.fp, at.fpr),
        (1, 1, "true negatives", at.tn, at.specificity),
    )
    size = min(15, 90 / max(ems(amount(count)) for count in at.counts))
    for x, y, name, count, share in cells:
        shade = to_rgba((ORANGE, BLUE)[y], 0.06 + 0.45 * share)
        ax.add_patch(Rectangle((x - 0.5, y - 0.5), 1, 1, fc=shade, ec="white", lw=3))
        lines = (name, TEXT_SIZE), (amount(count), size), (f"{percent(share)} of the class", TEXT_SIZE)
        for drop, (text, points) in zip((-0.22, 0, 0.22), lines, strict=True):
            ax.text(x, y + drop, text, size=points, color=INK, ha="center", va="center")
    negative = "other" if subject.classes.negative is None else subject.classes.negative
    ax.set(xlim=(-0.5, 1.5), ylim=(1.5, -0.5))
    ax.set_xticks([0, 1], ["flagged", "not flagged"])
    ax.set_yticks([0, 1], [clipped(each, 9) for each in (subject.classes.positive, negative)])
    for label in ax.get_yticklabels():
        literal(label).set(rotation=90 * (ems(label.get_text()) > 2), va="center")
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    ax.grid(False)
    x_label = cutoff_label(choice).capitalize()
    title = f"Confusion matrix, at {100 * choice.prevalence:g}%" if choice.prevalence else "Confusion matrix"
    return finish(ax, title, about(choice.curve, choice), x_label, clipped(subject.label, 18))
