"""The page, in a real browser, against counts made from the raw rows."""

import html
import io
import re
import shutil
import subprocess
from contextlib import contextmanager
from itertools import combinations

import firefox
import numpy as np
import pytest
from conftest import need
from matplotlib.image import imread
from sklearn.metrics import f1_score, matthews_corrcoef
from statsmodels.stats.proportion import proportion_confint

import cutwise
from cutwise import Cost, Study, Value, choose, roc, roc_by
from cutwise.core.metrics import METRICS, Confusion, f_score
from cutwise.render import page as renderer
from cutwise.render.page.formulas import Formulas
from cutwise.rule.policies import DECISIONS

rng = np.random.default_rng(5)
LABELS = rng.random(5000) < 0.3
RISKS = 1 / (1 + np.exp(1.5 - rng.normal(size=5000) - 1.3 * LABELS))
POINTS = np.round(10 - 10 * RISKS)
COUNTS = rng.integers(1, 9, 5000)
CELLS = ("tp", "fp", "fn", "tn")


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a page, and checks on closing it that it logged nothing and asked for nothing."""

    @contextmanager
    def open_page(source, **options):
        file, events = tmp_path / "page.html", []
        file.write_text(source, "utf-8")
        page = browser.new_page(**options)
        for kind in ("console", "pageerror", "dialog"):
            page.on(kind, lambda event: events.append(str(event)))
        page.on("request", lambda request: events.append(request.url))
        page.goto(file.as_uri())
        yield page
        page.close()
        assert events == [file.as_uri()]

    return open_page


@pytest.fixture(scope="module")
def firefox_browser(tmp_path_factory):
    need(shutil.which("firefox-esr"), "Firefox")
    with firefox.launched(shutil.which("firefox-esr"), tmp_path_factory.mktemp("firefox")) as launched:
        yield launched


@pytest.fixture(params=["chromium", "firefox"])
def opened_in_each(request):
    """The same in both browsers, for a test that needs no mouse, finger or printer."""
    if request.param == "firefox":
        return request.getfixturevalue("firefox_browser").opened
    return request.getfixturevalue("opened")


def source(result):
    return renderer.to_bytes(result.report(), ".html").decode()


def prose(text):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", "", text)).split())


@pytest.fixture(scope="module")
def priced():
    study = Study(choose(roc(LABELS, RISKS), Value(tp=174, fp=-60), at_most={"flagged": 300}))
    return study, source(study)


@pytest.fixture(scope="module")
def scale():
    study = Study(choose(roc(LABELS, POINTS, lower_is_positive=True, counts=COUNTS), "youden"))
    return study, source(study)


READ = "Object.fromEntries([...document.querySelectorAll('[data-slot]')].map(s => [s.dataset.slot, s.textContent]))"


def counted(cutoff, scores=RISKS, sign=1, counts=1):
    flagged = sign * scores >= (np.inf if cutoff == "nobody" else sign * float(cutoff))
    cells = (flagged & LABELS, flagged & ~LABELS, ~flagged & LABELS, ~flagged & ~LABELS)
    return [int((cell * counts).sum()) for cell in cells]


def check(shown, *rows):
    """That the numbers shown are those of the cut-off shown, which is returned."""
    tp, fp, fn, tn = counts = counted(shown["cutoff"], *rows)
    assert [shown[cell] for cell in CELLS] == [f"{count:,}" for count in counts]
    for name, share in {"sensitivity": tp / (tp + fn), "accuracy": (tp + tn) / sum(counts)}.items():
        assert float(shown[name].strip("<>%")) == pytest.approx(100 * share, abs=0.1)
    assert (shown["precision"] == "n/a") == (tp + fp == 0)
    return shown["cutoff"]


def every_row(page):
    return page.evaluate(f"""Array.from({{length: Number(slider.max) + 1}}, (_, row) => {{
        slider.value = row; slider.dispatchEvent(new Event("input")); return {READ};
    }})""")


def type_in(page, text):
    page.fill("#typed", text)
    page.press("#typed", "Enter")
    return page.inner_text("#message")


def test_every_place_on_the_slider_is_exact(opened_in_each, priced):
    with opened_in_each(priced[1]) as page:
        assert float(check(page.evaluate(READ))) == priced[0].choice.cutoff
        rows = every_row(page)
        assert "Flagging nobody finds 0 of" in page.inner_text("#sentence")
    assert 400 < len(rows) < 900
    for shown in rows:
        tp, fp, _, _ = counted(check(shown))
        assert shown["goal"] == f"{174 * tp - 60 * fp:,}"
        assert shown["flagged"] == f"{tp + fp:,}"
        assert shown["breach"] == (
            f"{tp + fp - 300:,} over the limit of at most 300 rows flagged." if tp + fp > 300 else ""
        )


def test_dragging_keys_and_goal_buttons_move_everything(opened, priced):
    study, text = priced
    places = "[...document.querySelectorAll('.dot, .upright, .shade')].map(marker => marker.getBBox().x)"
    with opened(text) as page:
        before = page.evaluate(places)
        page.locator("#slider").hover()
        page.mouse.down()
        page.mouse.move(500, page.locator("#slider").bounding_box()["y"] + 10)
        page.mouse.up()
        dragged = float(check(page.evaluate(READ)))
        assert len(before) == 9 and all(new != old for new, old in zip(page.evaluate(places), before, strict=True))
        page.keyboard.press("ArrowRight")
        assert dragged < float(check(page.evaluate(READ))) < study.choice.cutoff
        choices = [study.choice, study.habit, *study.alternatives.values()]
        for button, choice in zip(page.locator(".goals button").all(), choices, strict=True):
            button.click()
            assert float(check(page.evaluate(READ))) == choice.cutoff
            assert button.get_attribute("aria-pressed") == "true"


def test_a_click_on_a_chart_goes_to_that_place(opened, priced):
    with opened(priced[1]) as page:

        def click(chart, across, down):
            target = page.locator(f".{chart} .target")
            box = target.bounding_box()
            target.click(position={"x": across * box["width"], "y": down * box["height"]})
            return check(page.evaluate(READ))

        for chart, across in (("distributions", 0.2), ("crossing", 0.5), ("payoff", 0.7)):
            assert float(click(chart, across, 0.5)) == pytest.approx(1.06 * across - 0.03, abs=0.01)
        tp, fp, fn, tn = counted(0.25)
        across, up = ((share + 0.02) / 1.04 for share in (fp / (fp + tn), tp / (tp + fn)))
        assert float(click("roc", across, 1 - up)) == pytest.approx(0.25, abs=0.01)


def test_any_typed_value_is_exact(opened_in_each, priced):
    with opened_in_each(priced[1]) as page:
        for text in ("0.155", "0.55", "-3", "7", *map(str, RISKS[:6]), str(np.nextafter(RISKS[0], 1))):
            assert (type_in(page, text), check(page.evaluate(READ))) == ("", text)
        for text, meant in (("40%", "0.4"), ("0,5", "0.5"), ("5.7 %", "0.057")):
            assert (type_in(page, text), check(page.evaluate(READ))) == ("", meant)
        assert type_in(page, "0.4x") == "Type a number. Still showing 0.057."
        assert (check(page.evaluate(READ)), page.input_value("#typed")) == ("0.057", "0.4x")


@pytest.mark.parametrize("width", [np.float32, np.float16])
def test_a_typed_value_is_compared_in_the_scores_own_type(opened, width):
    scores = RISKS.round(2).astype(width)
    with opened(source(choose(roc(LABELS, scores)))) as page:
        for text in ("0.53", "0.5301", "0.530000001", "0.531", "0.1", "0.10001"):
            type_in(page, text)
            assert page.evaluate(READ)["flagged"] == f"{(scores >= width(text)).sum():,}"


def test_with_follow_up_a_typed_value_counts_people(opened):
    times = np.random.default_rng(0).uniform(0, 10, len(RISKS))
    with opened(source(choose(roc(LABELS, RISKS, time=times, horizon=6)))) as page:
        type_in(page, "0.155")
        assert page.evaluate(READ)["flagged"] == f"{(RISKS >= 0.155).sum():,}"


def test_a_long_table_is_exact_at_round_values_and_else_keeps_the_difference_in_view(opened):
    scores = np.random.default_rng(1).random(60_000)
    text = source(choose(roc(np.tile(LABELS, 12), scores)))
    assert len(text.encode()) < 500_000
    with opened(text) as page:
        assert (type_in(page, "0.155"), page.evaluate(READ)["flagged"]) == ("", f"{(scores >= 0.155).sum():,}")
        type_in(page, "0.15555")
        page.emulate_media(media="print")
        assert page.is_visible("#message")
        remark = r"Showing (\S+) in place of 0.15555. The counts differ by up to (\d+)."
        shown, most = map(float, re.fullmatch(remark, page.inner_text("#message")).groups())
        assert page.evaluate(READ)["flagged"] == f"{(scores >= shown).sum():,}"
        assert 0 < abs((scores >= shown).sum() - (scores >= 0.15555).sum()) <= most < 300


def test_a_counted_scale_on_which_low_is_positive(opened_in_each, scale):
    with opened_in_each(scale[1]) as page:
        assert "≥" not in page.inner_text("main")
        assert {check(shown, POINTS, -1, COUNTS) for shown in every_row(page)} >= {"nobody", "1", "5", "10"}
        assert (type_in(page, "4.9"), check(page.evaluate(READ), POINTS, -1, COUNTS)) == ("", "4.9")
        assert "score ≤ 4.9 finds" in page.inner_text("#sentence")


def test_any_goal_and_limit_follow_a_typed_value_at_another_prevalence(opened):
    choice = choose(roc(LABELS, RISKS), "mcc", at_least={"precision": 0.3}, prevalence=0.1)
    weights = np.where(LABELS, 0.1 / LABELS.mean(), 0.9 / (1 - LABELS.mean()))
    flags = RISKS >= 0.155
    with opened(source(choice)) as page:
        type_in(page, "0.155")
        shown = page.evaluate(READ)
    assert shown["goal"] == f"{matthews_corrcoef(LABELS, flags, sample_weight=weights):.3f}"
    short = 30 - 100 * np.average(LABELS[flags], weights=weights[flags])
    assert shown["breach"] == f"{short:.3g} points under the limit of precision at least 30%."


def test_the_script_has_every_operation_that_a_metric_needs(opened, priced):
    formulas = Formulas()
    at = Confusion(*(formulas.input(name) for name in CELLS))
    for metric in (*METRICS.values(), f_score(2)):
        metric(at)
    with opened(priced[1]) as page:
        known = page.evaluate("Object.keys(UFUNCS)")
    assert {kind for kind, *_ in formulas.steps} - {"input", "constant", *known} == set()


def test_a_users_own_goal_is_shown_at_the_stops(opened):
    with opened(source(choose(roc(LABELS, RISKS), lambda at: at.tp - 2 * at.fp))) as page:
        type_in(page, "0.3")
        tp, fp, _, _ = counted(0.3)
        assert page.evaluate(READ)["goal"] == f"{tp - 2 * fp:,}"


def test_the_buttons_give_round_values_on_a_logarithmic_scale(opened_in_each):
    text = source(choose(roc(LABELS, RISKS**3)))
    assert "log scale" in text
    with opened_in_each(text) as page:
        type_in(page, "0.0765")
        reached = []
        for button in ("#up", "#up", "#up", "#up", "#down"):
            page.click(button)
            reached.append(check(page.evaluate(READ), RISKS**3))
        assert reached == ["0.08", "0.09", "0.1", "0.15", "0.1"]


def test_it_reads_on_a_phone_without_scripts(opened, priced):
    study, text = priced
    with opened(text, java_script_enabled=False, viewport={"width": 360, "height": 700}) as page:
        assert float(check(page.evaluate(READ))) == study.choice.cutoff
        assert not page.is_visible("#slider") and page.is_visible(".roc svg")
        assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_pages_in_one_notebook_keep_to_themselves(opened, priced, scale):
    notebook = "<meta charset=utf-8>" + priced[0]._repr_html_() + scale[0]._repr_html_()
    with opened(notebook) as page:
        first, second = page.frames[1:]
        type_in(first, "0.2")
        assert check(first.evaluate(READ)) == "0.2"
        assert float(check(second.evaluate(READ), POINTS, -1, COUNTS)) == scale[0].choice.cutoff


def test_names_stay_text_and_200_segments_stay_small(opened):
    label, score, positive = "</script><img src=x>", "$x$ {{7*7}} 得分\x1b", '</text><b id="b">'
    data = {
        label: np.where(LABELS, positive, "no"),
        score: RISKS,
        "id": [f"secret{row}" for row in range(5000)],
        "n": COUNTS * 10**9 + 1,
        "g": ["'\"&" * 99 + str(row % 200) for row in range(5000)],
    }
    options = {"data": data, "positive": positive, "counts": "n"}
    curve, by = roc(label, score, **options), roc_by(label, score, "g", **options)
    text = source(Study(choose(curve, Cost(fp=1, fn=3)), by=by, test=curve, with_band=True))
    assert len(text.encode()) < 500_000 and "secret" not in text
    with opened(text, viewport={"width": 360, "height": 700}) as page:
        assert page.inner_text("h1").endswith(f"to find {label} = {positive}")
        assert "$x$ {{7*7}} 得分\\x1b" in page.text_content(".distributions svg")
        assert page.locator("img, #b").count() == 0
        assert page.get_by_role("region", name="segments").locator("tbody tr").count() == 200
        assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_twenty_curves_are_compared_in_a_small_page(opened):
    scores = {"<'>" * 99 + str(i): RISKS + np.roll(RISKS, 1) * i / 9 for i in range(20)}
    text = source(cutwise.compare(LABELS, scores))
    assert len(text.encode()) < 500_000
    with opened(text) as page:
        assert page.get_by_role("region", name="differences").locator("tbody tr").count() == 190


def test_the_opening_gives_the_money_and_the_cases(priced):
    study, text = priced
    tp, fp, _, _ = counted(study.choice.cutoff)
    usual = counted(0.5)
    best = np.cumsum(np.where(LABELS, 174, -60)[np.argsort(-RISKS)])
    for phrase in (
        f"{round(tp / 5)} found",
        f"{round(fp / 5)} false alarms",
        f"A total value of {174 * tp - 60 * fp:,} on these 5,000 cases",
        f"the usual 0.5 finds {round(usual[0] / 5)} of the {round(LABELS.sum() / 5)}",
        f"With at most 600 rows flagged, the rule earns {best[:600].max() - best[:300].max():,} more",
    ):
        assert phrase in prose(text)


@pytest.mark.parametrize(
    ("make", "phrases"),
    [
        (lambda: choose(roc([0, 1, 0], [3, 3, 3])), ["Flag nobody on score for label = 1", "the same score"]),
        (lambda: choose(roc([0, 1, 1], [0.2, 0.7, None], missing="drop"), cutoff=5), ["1 row left out", "was given"]),
        (
            lambda: choose(roc(LABELS, POINTS, weights=RISKS, lower_is_positive=True), prevalence=0.001),
            ["of every 10,000 cases", "if 0.1% are positive", "With sampling weights"],
        ),
        (lambda: choose(roc([0, 0, 1, 0], [1, 2, 3, 4])), ["may flatter"]),
        (lambda: choose(cutwise.fit({"y": LABELS[:500], "x": RISKS[:500]}, "y")), ["(Intercept)", "out of fold"]),
    ],
    ids=["constant", "two rows", "weights and a prevalence", "one positive", "a model"],
)
def test_unusual_studies_say_what_is_unusual(opened, make, phrases):
    with opened(source(Study(make()))) as page:
        text = page.inner_text("main")
        assert [phrase for phrase in phrases if phrase not in text] == []
        assert not re.search(r"\b(nan|None|undefined)\b", text + str(every_row(page)))


PHONE = {"viewport": {"width": 390, "height": 780}, "has_touch": True, "is_mobile": True}


def test_a_tried_cutoff_has_its_own_intervals_and_the_rest_is_marked_as_chosen(opened, priced):
    study, (tp, _, fn, _) = priced[0], counted(0.3)
    with opened(priced[1]) as page:
        type_in(page, "0.3")
        low, high = proportion_confint(tp, tp + fn, method="wilson")
        assert page.evaluate(READ)["sensitivity_range"] == f"{100 * low:.1f}\N{EN DASH}{100 * high:.1f}"
        page.emulate_media(media="print")
        assert f"at a tried cut-off (≥ 0.3), not the chosen (≥ {study.cutoff})" in page.inner_text("#explorer h2")
        assert f"chosen cut-off (≥ {study.cutoff})" in page.inner_text("[aria-label=figures] table")


def test_round_and_quoted_cutoffs_are_easy_to_reach(opened, priced):
    with opened(priced[1]) as page:
        for quoted in (
            priced[0].nearly_as_good.high,
            *re.findall(r"in the range (\S+) to (\S+)\.", page.inner_text("main"))[0],
        ):
            assert (type_in(page, str(quoted)), check(page.evaluate(READ))) == ("", str(quoted))
        type_in(page, "0.5")
        for key, reached in (("PageDown", "0.4"), ("PageDown", "0.3"), ("ArrowRight", "0.31")):
            page.press("#slider", key)
            assert check(page.evaluate(READ)) == reached
        cell = page.locator("[aria-label=gains] [data-try]").nth(2)
        cell.click()
        assert check(page.evaluate(READ)) == cell.inner_text()


def test_on_a_phone_the_count_and_the_money_follow_a_finger_and_nothing_jumps(opened, priced):
    with opened(priced[1], **PHONE) as page:
        type_in(page, "0.4")
        place, slider = page.evaluate("slider.value / slider.max"), page.locator("#slider")
        top = "document.querySelector('.board').offsetTop"
        with_a_breach = page.evaluate(top)
        page.tap("#back")
        assert (float(check(page.evaluate(READ))), page.evaluate(top)) == (priced[0].cutoff, with_a_breach)
        slider.tap(position={"x": 8 + place * (slider.bounding_box()["width"] - 16) + 5, "y": 16})
        assert check(page.evaluate(READ)) == "0.4"
        page.locator(".payoff").scroll_into_view_if_needed()
        for part in (".totals [data-slot=goal]", "#back"):
            box = page.locator(part).bounding_box()
            assert box["y"] >= 0 and box["x"] + box["width"] <= 390
        money = page.locator("[aria-label=goals] th", has_text="value").bounding_box()
        assert money["x"] + money["width"] <= 390 >= page.evaluate("document.documentElement.scrollWidth")


def test_a_rule_worse_than_chance_is_not_recommended():
    assert choose(roc(LABELS, -RISKS)).report().headline.startswith("Do not use")


@pytest.fixture(scope="module")
def zoned():
    choice = choose(roc(LABELS, RISKS), Cost(fp=20, fn=50, review=4), at_most={"reviewed": 900})
    return choice, source(choice)


def test_two_handles_give_the_counts_of_any_pair(opened_in_each, zoned):
    choice, text = zoned
    with opened_in_each(text) as page:
        assert page.evaluate(READ)["money"] == f"{choice.here.money:,.0f}"
        page.fill("#typed-in", "0.625")
        page.fill("#typed-out", "0.155")
        shown = page.evaluate(READ)
        tp, fp, _, _ = counted(0.625)
        fn = counted(0.155)[2]
        between = LABELS[(RISKS >= 0.155) & (RISKS < 0.625)]
        assert shown["review-range"] == "from 0.155 to below 0.625"
        assert (shown["review-rows"], shown["review-risk"]) == (f"{len(between):,}", f"{between.mean():.1%}")
        assert shown["yes-risk"] == f"{tp / (tp + fp):.1%}"
        assert shown["no-risk"] == f"{LABELS[RISKS < 0.155].mean():.1%}"
        assert shown["money"] == f"{20 * fp + 50 * fn + 4 * len(between):,}"
        assert shown["breach"] == f"{len(between) - 900:,} over the limit of at most 900 rows reviewed."
        page.click("#back")
        assert "at the chosen cut-offs" in page.inner_text("#explorer caption")
        assert page.input_value("#typed-in") == str(choice.cutoffs["rule_in"])


def test_a_box_moves_the_other_only_when_its_typing_is_finished(opened_in_each, zoned):
    choice, text = zoned
    with opened_in_each(text) as page:
        before = page.evaluate(READ)
        page.fill("#typed-in", "0.9")
        for _ in "0.9":
            page.press("#typed-in", "Backspace")
            assert page.input_value("#typed-out") == str(choice.cutoffs["rule_out"])
        assert (page.input_value("#typed-in"), page.evaluate(READ)) == ("", before)
        page.fill("#typed-out", "0.7")
        page.press("#typed-out", "Enter")
        assert (page.input_value("#typed-in"), page.evaluate(READ)["review-rows"]) == ("0.7", "0")


@pytest.mark.parametrize("sign", [1, -1])
def test_a_grey_zone_opens_with_each_zones_range_count_and_risk(opened, sign):
    scores = sign * RISKS
    choice = choose(roc(LABELS, scores, lower_is_positive=sign < 0), cutoff=sorted([sign * 0.2, sign * 0.6]))
    zones = {"no": RISKS < 0.2, "review": (RISKS >= 0.2) & (RISKS < 0.6), "yes": RISKS >= 0.6}
    ranges = {
        1: ["below 0.2", "from 0.2 to below 0.6", "0.6 or more"],
        -1: ["above -0.2", "above -0.6, up to -0.2", "-0.6 or less"],
    }
    with opened(source(choice)) as page:
        for (zone, among), scores in zip(zones.items(), ranges[sign], strict=True):
            card = page.inner_text(f".with-outcomes li.{zone}")
            assert card.startswith(f"{among.sum():,} ") and f"{scores}. Risk {LABELS[among].mean():.1%}" in card
            assert page.evaluate(READ)[f"{zone}-range"] == scores


def test_a_zone_has_the_colour_of_its_legend(opened, zoned):
    with opened(zoned[1]) as page:
        chart = page.locator("figure.zones svg")
        box = chart.bounding_box()
        for zone, name in (("review", "reviewed"), ("yes", "flagged")):
            shade = page.locator(f".shade.to-{zone}").bounding_box()
            label = chart.get_by_text(name, exact=True).bounding_box()
            places = [(shade["x"] + 7, shade["y"] + 2), (label["x"] - 14, label["y"] + label["height"] / 2)]
            places = [(round(x - box["x"]), round(y - box["y"])) for x, y in places]
            pixels = imread(io.BytesIO(chart.screenshot()))
            ground, key = (np.median(pixels[y - 1 : y + 2, x - 3 : x + 4, :3], axis=(0, 1)) for x, y in places)
            assert ground == pytest.approx(key, abs=0.01) and key.min() < 0.95
            box = chart.bounding_box()


BOXES = """[...document.querySelectorAll(SELECTOR)].map((each) => each.getBoundingClientRect().toJSON())"""


def boxes(page, selector):
    return page.evaluate(BOXES.replace("SELECTOR", repr(selector)))


@pytest.mark.parametrize("width", [320, 360])
@pytest.mark.parametrize(("name", "box"), [("priced", "#typed"), ("zoned", "#typed-out")])
def test_on_a_phone_no_control_is_cramped_covered_or_cut_off(opened_in_each, request, name, box, width):
    with opened_in_each(request.getfixturevalue(name)[1], viewport={"width": width, "height": 640}) as page:
        page.fill(box, "0.01")
        assert "over the limit" in page.inner_text(".status")
        assert min(each["width"] for each in boxes(page, "[type=range]")) > 0.75 * width
        (bar,) = boxes(page, ".controls")
        parts = [each for each in boxes(page, ".controls :is(input, button, em), .totals > span") if each["width"]]
        assert all(each["right"] <= bar["right"] <= width and each["bottom"] <= bar["bottom"] for each in parts)
        for one, other in combinations(parts, 2):
            across = min(one["right"], other["right"]) - max(one["left"], other["left"])
            down = min(one["bottom"], other["bottom"]) - max(one["top"], other["top"])
            assert min(across, down) < 1
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


LOANS = {
    "y": LABELS,
    "p": RISKS,
    "<b>sum": np.round(rng.lognormal(4, 1, 5000)),
    "term": rng.choice([12.0, 36.0, 60.0], 5000),
    "kind": np.where(rng.random(5000) < 0.3 + 0.4 * LABELS, "</option>a", "b"),
}
LOSS = "12*`<b>sum`/term"


def decided_on_the_page(page, row):
    for field in page.evaluate("[...document.querySelectorAll('.fields input')].map((each) => each.id)"):
        value = row[page.evaluate(f"document.getElementById('{field}').dataset.column")]
        page.fill(f"#{field}", "" if np.isnan(value) else repr(float(value)))
    return page.evaluate("document.querySelector('#result').className")


def test_a_typed_row_gets_the_decision_that_the_rule_gives_it(opened_in_each):
    choice = choose(roc("y", "p", data=LOANS), Cost(fp=20, fn=LOSS, review=6), data=LOANS, at_most={"flagged": 400})
    rows = {name: LOANS[name][:30].copy() for name in ("p", "<b>sum", "term")}
    rows["<b>sum"][:3] = np.nan
    expected = [DECISIONS[each] for each in choice.rule.decide(rows).flags]
    assert set(expected) == {"yes", "review", "no"}
    with opened_in_each(source(choice)) as page:
        shown = [decided_on_the_page(page, {name: each[at] for name, each in rows.items()}) for at in range(30)]
        assert shown == expected
        assert decided_on_the_page(page, {"p": 0.5, "<b>sum": 9, "term": 0}) == ""
        assert "divides by 0" in page.inner_text("#result")
        page.fill("[data-column$=sum]", "12%")
        assert page.inner_text("#decision") == "<b>sum: Type the number as the column holds it, without %."


def test_a_typed_row_of_a_model_by_segment_gets_the_rules_decision_on_both_sides_of_its_cutoff(opened):
    choice = choose(cutwise.fit(LOANS, "y", features=["p"]), Cost(fp=20, fn=LOSS), per="kind")
    with opened(source(choice)) as page:
        for kind, option in (("</option>a", "</option>a"), ("b", "b"), ("new", "(any other)")):
            rows = {
                "p": np.linspace(0, 1, 5000),
                "<b>sum": [150.0] * 5000,
                "term": [36.0] * 5000,
                "kind": [kind] * 5000,
            }
            decisions = choice.rule.decide(rows)
            first = np.flatnonzero(decisions.flags)[0]
            page.select_option("#calculator select", label=option)
            typed = [{"probability": score, "<b>sum": 150, "term": 36} for score in decisions.scores[first - 1 :][:2]]
            assert [decided_on_the_page(page, row) for row in typed] == ["no", "yes"]


def test_a_rule_by_amounts_says_whether_it_is_worth_having(opened):
    choice = choose(roc("y", "p", data=LOANS), Cost(fp=20, fn=LOSS), data=LOANS)
    saved = choice.single.expected.money - choice.expected.money
    assert f"This rule is better than one cut-off: it is expected to save {saved:,.0f}, with" in prose(source(choice))
    alike = LOANS | {"<b>sum": 100 + np.arange(5000) % 2, "term": np.full(5000, 36.0)}
    with opened(source(choose(roc("y", "p", data=alike), Cost(fp=20, fn=LOSS), data=alike))) as page:
        assert "not clearly better" in page.inner_text("p.bad")


def test_a_fit_says_before_its_counts_that_they_are_cross_validated():
    fit = cutwise.fit(LOANS, "y", features=["p"])
    for choice in (choose(fit), choose(fit, cutoff=[0.2, 0.5])):
        first_section = re.search("<section.*?</section>", source(choice), re.DOTALL)[0]
        assert "counts in this report are cross-validated" in first_section
    by_amounts = choose(fit, Cost(fp=20, fn=LOSS))
    assert "come from the model fitted on all rows, as those of the saved rule do" in source(by_amounts)
    assert f"The flags find {by_amounts.rule.decide(LOANS).flags[LABELS].sum():,.0f} of" in source(by_amounts)


@pytest.fixture(scope="module")
def labelled():
    """Thirty labels, of which those with more noise are weaker, under long names that look like formulas."""
    noise = np.random.default_rng(2).normal(size=(30, 1000))
    names = [f"=month-to-month {each}" for each in np.random.default_rng(2).permutation(30)]
    scores = {name: LABELS[:1000] + noise[at] * (0.2 + at / 10) for at, name in enumerate(names)}
    data = {f"y{name}": LABELS[:1000] for name in names} | {f"p{name}": each for name, each in scores.items()}
    choices = choose(cutwise.roc_each("y*", "p*", data=data), "f1")
    f1 = {f"y{name}": f1_score(LABELS[:1000], each >= choices.cutoffs[f"y{name}"]) for name, each in scores.items()}
    return sorted(f1, key=f1.get), source(choices)


NAMES = "[...document.querySelectorAll('[aria-label=labels] tbody th')].map((cell) => cell.textContent)"


def test_labels_sort_and_the_weakest_are_named_and_marked(opened_in_each, labelled):
    weakest_first, text = labelled
    with opened_in_each(text) as page:
        assert re.findall(r"y=month-to-month \d+", page.inner_text(".lead")) == weakest_first[:3]
        assert set(page.evaluate(NAMES.replace("tbody", ".bad"))) == set(weakest_first[:3])
        page.click("[aria-label=labels] th:nth-child(3) button")
        assert page.evaluate(NAMES)[-10:] == weakest_first[-10:]
        page.click("[aria-label=labels] th:nth-child(3) button")
        assert page.evaluate(NAMES)[:10] == weakest_first[:-11:-1]
        page.click("[aria-label=labels] th:nth-child(1) button")
        assert page.evaluate(NAMES) == [f"y=month-to-month {each}" for each in range(30)]


def test_a_scrolled_table_keeps_its_header_and_its_rows_names_in_view(opened_in_each, labelled):
    with opened_in_each(labelled[1], viewport={"width": 320, "height": 640}) as page:
        page.evaluate("document.querySelector('[aria-label=labels]').scrollTo(999, 999)")
        (region,) = boxes(page, "[aria-label=labels]")
        (table,) = boxes(page, "[aria-label=labels] table")
        assert table["left"] < region["left"] - 100 and table["top"] < region["top"] - 100
        assert boxes(page, "[aria-label=labels] tbody th")[-1]["left"] == pytest.approx(region["left"], abs=1)
        assert boxes(page, "[aria-label=labels] thead th")[-1]["top"] == pytest.approx(region["top"], abs=1)


@pytest.fixture(scope="module")
def segmented():
    """One segment's scores are too low for the cut-off."""
    groups = np.array(["Month-to-month", "=1+1", "Two year"])[np.arange(5000) % 3]
    scores = np.where(groups == "Two year", RISKS / 3, RISKS)
    study = Study(choose(roc(LABELS, scores), cutoff=0.3), by=roc_by(LABELS, scores, groups))
    return (scores[LABELS & (groups == "Two year")] >= 0.3).mean(), source(study)


def test_the_weakest_segment_is_named_and_marked_and_a_phone_shows_its_sensitivity(opened_in_each, segmented):
    sensitivity, text = segmented
    with opened_in_each(text, viewport={"width": 320, "height": 640}) as page:
        assert f"The sensitivity is lowest for Two year ({sensitivity:.1%})" in page.inner_text("main")
        row = "[aria-label=segments] tr.bad:last-child"
        assert page.inner_text(f"{row} td").startswith(f"{sensitivity:.1%}")
        assert boxes(page, f"{row} td")[0]["right"] < 320


def test_a_copied_table_keeps_its_rows_and_columns_and_its_names_stay_text(opened, segmented):
    with opened(segmented[1], permissions=["clipboard-read"]) as page:
        page.click("[aria-label=segments] + .copy")
        cells = [line.split("\t") for line in page.evaluate("navigator.clipboard.readText()").split("\n")]
        assert sorted(row[0] for row in cells[1:]) == ["'=1+1", "Month-to-month", "Two year"]
        assert {len(row) for row in cells} == {page.locator("[aria-label=segments] thead th").count()}
        page.locator(".matrix").select_text()
        page.keyboard.press("Control+c")
        assert page.evaluate("navigator.clipboard.readText()").count("\t") == 6


CLIPPED = """[...document.querySelectorAll("svg text")].filter((text) => {
    const [own, chart] = [text, text.ownerSVGElement].map((each) => each.getBoundingClientRect());
    return own.left < chart.left - 1 || own.right > chart.right + 1;
}).map((text) => text.textContent)"""


@pytest.mark.parametrize("name", ["priced", "zoned", "labelled", "segmented"])
def test_no_label_is_clipped_and_no_chart_or_caption_stands_twice(opened_in_each, request, name):
    with opened_in_each(request.getfixturevalue(name)[1]) as page:
        assert page.evaluate(CLIPPED) == []
        captions = page.evaluate("[...document.querySelectorAll('caption, figcaption')].map((each) => each.innerText)")
        assert len(captions) == len(set(captions)) > 2
        assert "sensitivity" in page.inner_text(".terms")


@pytest.mark.parametrize("name", ["segmented", "zoned", "labelled"])
def test_the_first_printed_page_is_well_filled(opened, request, name):
    need(shutil.which("pdftotext"), "Poppler")
    with opened(request.getfixturevalue(name)[1]) as page:
        printed = page.pdf(format="A4")
    words = subprocess.run(["pdftotext", "-bbox", "-l", "1", "-", "-"], input=printed, capture_output=True, check=True)
    a4_points = 842
    assert max(map(float, re.findall(rb'yMax="([\d.]+)"', words.stdout))) > 0.7 * a4_points
