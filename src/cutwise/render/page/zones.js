// Two cut-offs. The handle that rules in never passes the one that rules out, but pushes it along.
const otherOf = (handle) => (handle === ruleIn ? ruleOut : ruleIn);

function passes(handle, position, otherPosition) {
  const [out, within] = handle === ruleOut ? [position, otherPosition] : [otherPosition, position];
  return (onScale(within.cutoff) - onScale(out.cutoff)) * data.sign < 0;
}

// As in report/rule_parts.py.
function scoreRanges(out, within) {
  const { yes, review, no, none, any } = data.ranges;
  const filled = (template, start, end) => template.replace(/\{(start|end)\}/g, (_, part) => ({ start, end })[part]);
  const between = within.cutoff === null ? filled(yes, out.name) : filled(review, out.name, within.name);
  return {
    "yes-range": within.cutoff === null ? none : filled(yes, within.name),
    "review-range": out.cutoff === within.cutoff ? none : between,
    "no-range": out.cutoff === null ? any : filled(no, "", out.name),
  };
}

function show(moved) {
  const other = otherOf(moved);
  // A handle that has been pushed along goes back when it can.
  const rest = passes(moved, moved.position, other.settled) ? { ...moved.position, remark: "" } : other.settled;
  if (rest.cutoff !== other.position.cutoff) other.place(rest);
  const [out, within] = [ruleOut.position, ruleIn.position];
  const [chosenOut, chosenIn] = data.start.map(stopAt);
  const isChosen = out.cutoff === chosenOut.cutoff && within.cutoff === chosenIn.cutoff;
  const chosen = `${chosenOut.name} and ${chosenIn.name}`;
  const which = isChosen ? `the chosen cut-offs (${chosen})` : `tried cut-offs (${out.name} and ${within.name}), not the chosen (${chosen})`;
  fill([ruleOut, ruleIn], scoreRanges(out, within), which, isChosen);
}

const objection = (handle, position) =>
  passes(handle, position, otherOf(handle).position) ? "That value is past the other cut-off. Press Enter to move both." : "";
const ruleOut = makeHandle("-out", all(".to-review:not(.target)"), data.start[0], show, objection);
const ruleIn = makeHandle("-in", all(".to-yes:not(.target)"), data.start[1], show, objection);
follow(all(".target").pop(), (stop) => nearest([ruleIn, ruleOut], (handle) => Math.abs(stop.row - handle.position.row)).move(stop));
one("#back").addEventListener("click", () => {
  ruleOut.move(stopAt(data.start[0]));
  ruleIn.move(stopAt(data.start[1]));
});
show(ruleIn);
