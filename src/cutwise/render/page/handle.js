// A handle: a slider, a box and two buttons that pick one of the stops, and the markers that follow it.
"use strict";
const one = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const data = JSON.parse(one("#rows").textContent);
const rows = data.cutoffs.map((_, row) => row);
const nearest = (among, distance) => among.reduce((best, row) => (distance(row) < distance(best) ? row : best));
const trackOf = (marker, name) => marker.dataset[name].split(" ").map(Number);
const PULL_PIXELS = { coarse: 9, fine: 3 };

// The stop for some text, with a remark if it is not exactly that. No row means that it is no cut-off.
function stopFor(text) {
  const { cutoffs, below, above, sign, names } = data;
  const named = names.findIndex((name) => name.toLowerCase() === text.toLowerCase());
  if (named >= 0) return { row: named, remark: "" };
  if (/^[1-9]\d{0,2},\d{3}$/.test(text)) return { remark: "That comma could mark decimals or thousands. Use a point, or none." };
  const value = text === "" ? NaN : Number(text.replace("\u2212", "-").replace(",", "."));
  if (!Number.isFinite(value)) return { remark: "Type a number." };
  const distance = (row) => (cutoffs[row] === null ? Infinity : Math.abs(cutoffs[row] - value));
  const same = rows.filter((row) => (below[row] ?? -Infinity) < sign * value && sign * value <= (above[row] ?? Infinity));
  const row = nearest(same.length ? same : rows, distance);
  if (cutoffs[row] === value) return { row, remark: "" };
  if (cutoffs[row] === null) return { row, remark: `${text} flags nobody.` };
  if (same.length) return { row, remark: `${text} flags exactly the same rows as ${names[row]}.` };
  return { row, remark: `${text} is not kept in this page, so this is the nearest: ${names[row]}.` };
}

function makeHandle(id, markers, start, onMove) {
  const [slider, typed, down, up] = ["slider", "typed", "down", "up"].map((name) => one(`#${name}${id}`));
  const tracks = markers.flatMap((marker) => Object.keys(marker.dataset).map((name) => [marker, name, trackOf(marker, name)]));
  const handle = { row: start, place, move };
  let isDragged = false;

  function place(row, isTyping = false) {
    handle.row = slider.value = row;
    slider.setAttribute("aria-valuetext", data.names[row]);
    if (!isTyping) typed.value = data.names[row];
    for (const [marker, name, track] of tracks) marker.setAttribute(name, track[row]);
  }

  function move(row, remark = "", isTyping = false) {
    if (row !== undefined) place(row, isTyping);
    one("#message").textContent = remark;
    onMove(handle);
  }

  function step(direction, among) {
    const ahead = [...among, start, 0, rows.length - 1].filter((row) => (row - handle.row) * direction > 0);
    if (ahead.length) move(nearest(ahead, (row) => Math.abs(row - handle.row)));
  }

  function pulled(row) {
    const pixels = (other) => (Math.abs(other - row) * slider.clientWidth) / rows.length;
    const stops = Object.entries(PULL_PIXELS).map(([kind, reach]) => [nearest([...data[kind], start], pixels), reach]);
    return stops.find(([stop, reach]) => pixels(stop) <= reach)?.[0] ?? row;
  }

  slider.addEventListener("pointerdown", () => (isDragged = true));
  slider.addEventListener("change", () => (isDragged = false));
  slider.addEventListener("input", () => move(isDragged ? pulled(Number(slider.value)) : Number(slider.value)));
  slider.addEventListener("keydown", (event) => {
    isDragged = false;
    const direction = { ArrowRight: 1, ArrowUp: 1, PageUp: 1, ArrowLeft: -1, ArrowDown: -1, PageDown: -1 }[event.key];
    if (!direction) return;
    event.preventDefault();
    step(direction, event.shiftKey ? rows : event.key.startsWith("Page") ? data.coarse : data.fine);
  });
  typed.addEventListener("input", () => {
    const { row, remark } = stopFor(typed.value.trim());
    move(row, remark, true);
  });
  down.addEventListener("click", () => step(-1, data.fine));
  up.addEventListener("click", () => step(1, data.fine));
  place(start);
  return handle;
}

// Calls back with the stop nearest to a click or a drag on a chart.
function follow(target, pick) {
  const svg = target.ownerSVGElement;
  const [upright, dot] = [svg.querySelector(".upright"), svg.querySelector(".dot")];
  const x = upright ? trackOf(upright, "x") : trackOf(dot, "cx");
  const y = upright ? null : trackOf(dot, "cy");
  const picked = (event) => {
    const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
    pick(nearest(rows, (row) => Math.hypot(x[row] - at.x, y ? y[row] - at.y : 0)));
  };
  target.addEventListener("click", picked);
  // A finger that moves is scrolling the page.
  target.addEventListener("pointermove", (event) => event.buttons && event.pointerType === "mouse" && picked(event));
}

function fill(texts, which, isChosen) {
  for (const slot of all("[data-slot]")) slot.textContent = texts(slot.dataset.slot) ?? "";
  for (const each of all("[data-which]")) each.textContent = which;
  one("#back").disabled = isChosen;
}

document.body.classList.add("scripted");
