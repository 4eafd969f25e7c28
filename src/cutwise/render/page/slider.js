// One cut-off. Every figure was worked out and written beforehand.
const texts = Object.fromEntries(Object.entries(data.texts).map(([name, joined]) => [name, joined.split("|")]));
texts.cutoff = data.names;

function show({ row }) {
  const isNobody = data.cutoffs[row] === null;
  const tried = isNobody ? "nobody" : `${data.sign > 0 ? "\u2265" : "\u2264"} ${data.names[row]}`;
  const which = row === data.start ? `At the chosen cut-off (${tried})` : `At a tried cut-off (${tried}), not the chosen (${data.chosen})`;
  fill((name) => texts[name][row], which, row === data.start);
  one("#somebody").hidden = isNobody;
  one("#nobody").hidden = !isNobody;
  for (const button of all("button[data-row]")) button.setAttribute("aria-pressed", Number(button.dataset.row) === row);
}

const cutoff = makeHandle("", all(".shade, .upright, .dot"), data.start, show);
for (const button of all("button[data-row]")) button.addEventListener("click", () => cutoff.move(Number(button.dataset.row)));
for (const target of all(".target")) follow(target, cutoff.move);
for (const cell of all("[data-try]")) {
  cell.addEventListener("click", () => {
    cutoff.move(stopFor(cell.textContent).row);
    one("#explorer").scrollIntoView();
  });
}
one("#back").addEventListener("click", () => cutoff.move(data.start));
show(cutoff);
