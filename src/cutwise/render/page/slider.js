// One cut-off.
function customGoalAt({ cutoff }) {
  const { split } = splitAt(cutoff);
  return data.customGoal[data.cutoffs.findIndex((stop) => splitAt(stop).split === split)] ?? "n/a";
}

function show(moved) {
  const { cutoff, name } = moved.position;
  const isChosen = cutoff === data.cutoffs[data.start];
  const tried = cutoff === null ? "nobody" : `${data.sign > 0 ? "\u2265" : "\u2264"} ${name}`;
  const which = isChosen ? `the chosen cut-off (${tried})` : `a tried cut-off (${tried}), not the chosen (${data.chosen})`;
  fill([moved], { cutoff: name, goal: data.customGoal && customGoalAt(moved.position) }, which, isChosen);
  one("#somebody").hidden = cutoff === null;
  one("#nobody").hidden = cutoff !== null;
  for (const button of all("button[data-row]")) button.setAttribute("aria-pressed", data.cutoffs[button.dataset.row] === cutoff);
}

const handle = makeHandle("", all(".shade, .upright, .dot"), data.start, show);
for (const button of all("button[data-row]")) button.addEventListener("click", () => handle.move(stopAt(Number(button.dataset.row))));
for (const target of all(".target")) follow(target, handle.move);
for (const cell of all("[data-try]")) {
  cell.addEventListener("click", () => {
    handle.move(positionFor(cell.textContent));
    one("#explorer").scrollIntoView();
  });
}
one("#back").addEventListener("click", () => handle.move(stopAt(data.start)));
show(handle);
