// A handle: a slider, a box and two buttons that pick a cut-off, and the markers that follow it.
// A position is a cut-off with its name and the row of the nearest stop. A cut-off of null flags nobody.
const rows = data.cutoffs.map((_, row) => row);
const nearest = (among, distance) => among.reduce((best, row) => (distance(row) < distance(best) ? row : best));
const trackOf = (marker, name) => marker.dataset[name].split(" ").map(Number);
const stopAt = (row) => ({ row, cutoff: data.cutoffs[row], name: data.names[row] });
const onScale = (cutoff) => cutoff ?? data.sign * Infinity;
const PULL_PIXELS = { coarse: 9, fine: 3 };

// A cut-off is compared with scores in their own floating-point type, as the rule compares it.
function asStored(value) {
  if (!data.narrow || !Number.isFinite(value)) return value;
  const [bits, leastExponent] = data.narrow;
  const unit = 2 ** (Math.max(Math.floor(Math.log2(Math.abs(value))), leastExponent) - bits);
  const units = value / unit;
  return unit * (Math.abs(units % 1) === 0.5 ? 2 * Math.round(units / 2) : Math.round(units));
}

const lows = data.tally.low.map(asStored);
const [truePositives, falsePositives] = [data.tally.positives, data.tally.negatives].map((steps) => {
  let total = 0;
  return [0, ...steps.map((count) => (total += count))];
});

// How many steps of the tally a cut-off flags whole, and whether it falls inside the next step.
function splitAt(cutoff) {
  const signed = asStored(data.sign * onScale(cutoff));
  const split = lows.findLastIndex((low) => low >= signed) + 1;
  return { split, isInside: asStored(data.tally.high[split]) >= signed };
}

// The four counts at a handle, and with follow-up times the real rows flagged, under the names that the formulas know.
function countsAt({ id, position }) {
  const { split } = splitAt(position.cutoff);
  const [tp, fp] = [truePositives[split], falsePositives[split]];
  const counts = { tp, fp, fn: truePositives.at(-1) - tp, tn: falsePositives.at(-1) - fp, people: data.tally.people?.[split] };
  return Object.fromEntries(Object.entries(counts).map(([name, count]) => [name + id, count]));
}

// The position for some text. A remark says why there is none, or that a stop stands in for the typed value.
function positionFor(text) {
  const named = data.names.findIndex((name) => name.toLowerCase() === text.toLowerCase());
  if (named >= 0) return stopAt(named);
  const { value, remark } = readNumber(text);
  if (remark) return { remark };
  const row = nearest(rows, (each) => Math.abs(onScale(data.cutoffs[each]) - value));
  const { split, isInside } = splitAt(value);
  if (!isInside) return { row, cutoff: value, name: String(value) };
  const flagged = (at) => truePositives[at] + falsePositives[at];
  const shown = flagged(splitAt(data.cutoffs[row]).split);
  const most = Math.max(shown - flagged(split), flagged(split + 1) - shown);
  return { ...stopAt(row), remark: `Showing ${data.names[row]} in place of ${value}. The counts differ by up to ${amount(most)}.` };
}

// `objection` gives a remark on a position that is not to be shown until its typing is finished.
function makeHandle(id, markers, start, onMove, objection = () => "") {
  const [slider, typed, down, up] = ["slider", "typed", "down", "up"].map((name) => one(`#${name}${id}`));
  const tracks = markers.flatMap((marker) => Object.keys(marker.dataset).map((name) => [marker, name, trackOf(marker, name)]));
  // `settled` is where the reader last left the handle. Half-typed text and the other handle do not change it.
  const handle = { id, position: stopAt(start), settled: stopAt(start), place, move };
  let isDragged = false;

  function place(position, keepsText = false) {
    if (!keepsText && position !== handle.position) typed.value = position.name;
    handle.position = position;
    slider.value = position.row;
    slider.setAttribute("aria-valuetext", position.name);
    for (const [marker, name, track] of tracks) marker.setAttribute(name, track[position.row]);
  }

  function move(position, keepsText = false) {
    handle.settled = position;
    place(position, keepsText);
    onMove(handle);
  }

  function readTyped(isFinished) {
    const position = positionFor(typed.value.trim());
    const refusal = position.name === undefined ? position.remark : !isFinished && objection(handle, position);
    if (isFinished && !refusal) return move(position, true);
    place(refusal ? { ...handle.settled, remark: `${refusal} Still showing ${handle.settled.name}.` } : position, true);
    onMove(handle);
  }

  function step(direction, among) {
    const distance = (row) => (onScale(data.cutoffs[row]) - onScale(handle.position.cutoff)) * direction;
    const ahead = [...among, 0, rows.length - 1].filter((row) => distance(row) > 0);
    if (ahead.length) move(stopAt(nearest(ahead, (row) => direction * row)));
  }

  function pulled(row) {
    const pixels = (other) => (Math.abs(other - row) * slider.clientWidth) / rows.length;
    const stops = Object.entries(PULL_PIXELS).map(([kind, reach]) => [nearest([...data[kind], start], pixels), reach]);
    return stops.find(([stop, reach]) => pixels(stop) <= reach)?.[0] ?? row;
  }

  slider.addEventListener("pointerdown", () => (isDragged = true));
  slider.addEventListener("change", () => (isDragged = false));
  slider.addEventListener("input", () => move(stopAt(isDragged ? pulled(Number(slider.value)) : Number(slider.value))));
  slider.addEventListener("keydown", (event) => {
    isDragged = false;
    const direction = { ArrowRight: 1, ArrowUp: 1, PageUp: 1, ArrowLeft: -1, ArrowDown: -1, PageDown: -1 }[event.key];
    if (!direction) return;
    event.preventDefault();
    step(direction, event.shiftKey ? rows : event.key.startsWith("Page") ? data.coarse : data.fine);
  });
  typed.addEventListener("focus", () => (handle.settled = handle.position));
  typed.addEventListener("input", () => readTyped(false));
  typed.addEventListener("change", () => readTyped(true));
  down.addEventListener("click", () => step(-1, data.fine));
  up.addEventListener("click", () => step(1, data.fine));
  place(stopAt(start));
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
    pick(stopAt(nearest(rows, (row) => Math.hypot(x[row] - at.x, y ? y[row] - at.y : 0))));
  };
  target.addEventListener("click", picked);
  // A finger that moves is scrolling the page.
  target.addEventListener("pointermove", (event) => event.buttons && event.pointerType === "mouse" && picked(event));
}

function breach({ holds, margin, isShare, words }, values) {
  if (values[holds]) return "";
  if (Number.isNaN(values[margin])) return `Undefined, and so ${words}`;
  return `${isShare ? `${amount(-100 * values[margin])} points` : amount(-values[margin])} ${words}`;
}

// Fills in every slot for the handles' positions. At the chosen ones, the figures are the report's own.
function fill(handles, otherTexts, which, isChosen) {
  const values = evaluate(Object.assign({}, ...handles.map(countsAt)));
  const texts = { ...otherTexts, breach: data.limits.map((limit) => breach(limit, values)).filter(Boolean).join(" ") };
  for (const [name, [format, ...places]] of Object.entries(data.slots)) {
    texts[name] = isChosen ? data.texts[name] : FORMATS[format](...places.map((place) => values[place]));
  }
  for (const slot of all("[data-slot]")) slot.textContent = texts[slot.dataset.slot];
  for (const each of all("[data-which]")) each.textContent = which;
  const remarks = handles.map(({ position }) => position.remark).filter(Boolean);
  one("#message").textContent = remarks.join(" ");
  one("#back").disabled = isChosen && !remarks.length;
  // The app, which shows the page in a frame, offers to adopt the cut-offs that are being tried.
  parent.postMessage({ tried: isChosen ? [] : handles.map(({ position }) => position.cutoff) }, "*");
}
