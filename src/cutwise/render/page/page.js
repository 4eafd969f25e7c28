// Moves markers and swaps numbers. Every figure was worked out and written beforehand.
"use strict";
(() => {
  const one = (selector) => document.querySelector(selector);
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  const { start, sign, texts, cutoffs, below, above } = JSON.parse(one("#rows").textContent);
  const [slider, typed, message] = ["#slider", "#typed", "#message"].map(one);
  const rows = cutoffs.map((_, row) => row);
  const slots = all("[data-slot]");
  const buttons = all("button[data-row]");
  const trackOf = (marker, name) => marker.dataset[name].split(" ").map(Number);
  const tracks = all(".shade, .upright, .dot").flatMap((marker) =>
    Object.keys(marker.dataset).map((name) => [marker, name, trackOf(marker, name)]),
  );

  function show(row, remark = "") {
    slider.value = row;
    slider.setAttribute("aria-valuetext", texts.cutoff[row]);
    typed.value = texts.cutoff[row];
    message.textContent = remark;
    one("#somebody").hidden = cutoffs[row] === null;
    one("#nobody").hidden = cutoffs[row] !== null;
    for (const slot of slots) slot.textContent = texts[slot.dataset.slot][row];
    for (const [marker, name, track] of tracks) marker.setAttribute(name, track[row]);
    for (const button of buttons) button.setAttribute("aria-pressed", Number(button.dataset.row) === row);
  }

  const nearest = (among, distance) => among.reduce((best, row) => (distance(row) < distance(best) ? row : best));

  function showTyped() {
    const text = typed.value.trim();
    if (text === "nobody") return show(cutoffs.indexOf(null));
    const value = text === "" ? NaN : Number(text.replace("\u2212", "-"));
    if (!Number.isFinite(value)) {
      return show(Number(slider.value), "Type a number, with a point for decimals and no commas.");
    }
    const distance = (row) => (cutoffs[row] === null ? Infinity : Math.abs(cutoffs[row] - value));
    const holds = (row) => (below[row] ?? -Infinity) < sign * value && sign * value <= (above[row] ?? Infinity);
    const same = rows.filter(holds);
    const row = nearest(same.length ? same : rows, distance);
    if (cutoffs[row] === value) show(row);
    else if (cutoffs[row] === null) show(row, `${text} flags nobody.`);
    else if (same.length) show(row, `${text} flags exactly the same rows as ${texts.cutoff[row]}.`);
    else show(row, `${text} is not among the rows kept in this page, so this is the nearest: ${texts.cutoff[row]}.`);
  }

  function follow(target) {
    const svg = target.ownerSVGElement;
    const upright = svg.querySelector(".upright");
    const dot = svg.querySelector(".dot");
    const x = upright ? trackOf(upright, "x") : trackOf(dot, "cx");
    const y = upright ? null : trackOf(dot, "cy");
    const pick = (event) => {
      const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
      show(nearest(rows, (row) => Math.hypot(x[row] - at.x, y ? y[row] - at.y : 0)));
    };
    target.addEventListener("click", pick);
    // A finger that moves is scrolling the page.
    target.addEventListener("pointermove", (event) => event.buttons && event.pointerType === "mouse" && pick(event));
  }

  slider.addEventListener("input", () => show(Number(slider.value)));
  typed.addEventListener("change", showTyped);
  for (const button of buttons) button.addEventListener("click", () => show(Number(button.dataset.row)));
  all(".target").forEach(follow);
  document.body.classList.add("scripted");
  show(start);
})();
