"""The page, in a real browser, against counts made from the raw rows."""

import html
import re
import shutil
from contextlib import contextmanager

import numpy as np
import pytest
from conftest import need
from statsmodels.stats.proportion import proportion_confint

import cutwise
from cutwise import Cost, Study, Value, choose, roc, roc_by
from cutwise.render import page as renderer

rng = np.random.default_rng(5)
LABELS = rng.random(5000) < 0.3
RISKS = 1 / (1 + np.exp(1.5 - rng.normal(size=5000) - 1.3 * LABELS))
POINTS = np.round(10 - 10 * RISKS)
COUNTS = rng.integers(1, 9, 5000)
CELLS = ("tp", "fp", "fn", "tn")


@pytest.fixture(scope="module")
def browser():
    need(shutil.which("chromium"), "Chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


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


def test_every_place_on_the_slider_is_exact(opened, priced):
    with opened(priced[1]) as page:
        assert float(check(page.evaluate(READ))) == priced[0].choice.cutoff
        rows = every_row(page)
        assert "Flagging nobody finds 0 of" in page.inner_text("#sentence")
    assert 400 < len(rows) < 900
    for shown in rows:
        tp, fp, _, _ = counted(check(shown))
        assert shown["goal"] == f"{174 * tp - 60 * fp:,}"
        assert shown["flagged"] == f"{tp + fp:,}"
        assert shown["breach"] == (f"{tp + fp - 300:,} over the limit of at most 300 flagged." if tp + fp > 300 else "")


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


def test_a_typed_value_is_exact_or_says_that_it_is_not(opened, priced):
    with opened(priced[1]) as page:
        assert "thinned" in page.inner_text("#explorer")
        assert type_in(page, "0.4") == "" and check(page.evaluate(READ)) == "0.4"
        snapped = []
        for text in ("0.35", "0.07", "-3", "7", *map(str, RISKS[:12])):
            message, cutoff = type_in(page, text), check(page.evaluate(READ))
            snapped.append("nearest" in message)
            assert snapped[-1] == (counted(text) != counted(cutoff))
            assert not snapped[-1] or abs(float(cutoff) - float(text)) < 0.01
        assert not any(snapped[:4]) and any(snapped)
        assert "Type a number" in type_in(page, "0.4x")
        assert (check(page.evaluate(READ)), page.input_value("#typed")) == (cutoff, "0.4x")
        page.fill("#typed", "0,5")
        assert check(page.evaluate(READ)) == "0.5"


def test_a_counted_scale_on_which_low_is_positive(opened, scale):
    with opened(scale[1]) as page:
        assert "thinned" not in page.inner_text("#explorer") and "≥" not in page.inner_text("main")
        assert {check(shown, POINTS, -1, COUNTS) for shown in every_row(page)} >= {"nobody", "1", "5", "10"}
        assert type_in(page, "4.9") == "4.9 flags exactly the same rows as 4."
        assert "score ≤ 4 finds" in page.inner_text("#sentence")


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
        f"With at most 600 flagged, it earns {best[:600].max() - best[:300].max():,} more",
    ):
        assert phrase in prose(text)


@pytest.mark.parametrize(
    ("make", "phrases"),
    [
        (lambda: choose(roc([0, 1, 0], [3, 3, 3])), ["Flag nobody on score for label = 1", "the same score"]),
        (lambda: choose(roc([0, 1, 1], [0.2, 0.7, None], missing="drop"), cutoff=5), ["1 row left out", "was given"]),
        (
            lambda: choose(roc(LABELS, POINTS, weights=RISKS, lower_is_positive=True), prevalence=0.001),
            ["of every 10,000 cases", "if 0.1% are positive", "With weights"],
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
        assert f"At a tried cut-off (≥ 0.3), not the chosen (≥ {study.cutoff})" in page.inner_text("#explorer h2")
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


@pytest.mark.parametrize("device", [{}, PHONE], ids=["desktop", "phone"])
def test_two_handles_give_the_counts_of_any_pair(opened, device):
    plan = choose(roc(LABELS, RISKS), Cost(fp=20, fn=50, review=4), at_most={"reviewed": 900})
    with opened(source(plan), **device) as page:
        assert page.evaluate(READ)["money"] == f"{plan.here.money:,.0f}"
        page.fill("#typed-in", "0.6")
        page.fill("#typed-out", "0.1")
        (tp, fp, _, _), (kept, passed, fn, _), shown = counted(0.6), counted(0.1), page.evaluate(READ)
        reviewed = kept + passed - tp - fp
        assert [shown[name] for name in ("review-rows", "money")] == [
            f"{reviewed:,}",
            f"{20 * fp + 50 * fn + 4 * reviewed:,}",
        ]
        assert shown["breach"] == f"{reviewed - 900:,} over the limit of 900 reviews."
        page.fill("#typed-in", "")
        page.locator("#typed-in").press_sequentially("0.6")
        assert page.input_value("#typed-out") == "0.1"
        page.fill("#typed-out", "0.7")
        assert (page.input_value("#typed-in"), page.evaluate(READ)["review-rows"]) == ("0.7", "0")
        page.click("#back")
        assert "At the chosen cut-offs" in page.inner_text("#explorer caption")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
