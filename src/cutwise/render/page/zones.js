// Two cut-offs. Each zone's counts are differences of the counts at its ends.
const number = (value) => value.toLocaleString("en-US", { maximumFractionDigits: Math.abs(value) >= 100 ? 0 : 2 });
const percent = (share) => (Number.isNaN(share) ? "n/a" : `${(100 * share).toFixed(1)}%`);

function withWilson(share, size) {
  const spread = 1.959964 ** 2 / size;
  const reach = Math.sqrt(spread * share * (1 - share) + spread ** 2 / 4);
  const [low, high] = [-reach, reach].map((each) => (100 * Math.max(share + spread / 2 + each, 0)) / (1 + spread));
  return size ? `${percent(share)} (${low.toFixed(0)}\u2013${high.toFixed(0)})` : "n/a";
}

// Where each handle was last put. One that has been pushed aside goes back there when it can.
const resting = new Map();

function show(moved) {
  const other = moved === ruleIn ? ruleOut : ruleIn;
  resting.set(moved, moved.row);
  if (!resting.has(other)) resting.set(other, other.row);
  other.place(resting.get(other));
  // The handle that rules in never passes the one that rules out.
  if ((ruleIn.row - ruleOut.row) * data.sign < 0) other.place(moved.row);
  const { tp, fp, classes: [positives, negatives], amounts, floors, most, names, start } = data;
  const [low, high] = [ruleOut.row, ruleIn.row];
  const zones = { yes: [tp[high], fp[high]], review: [tp[low] - tp[high], fp[low] - fp[high]], no: [positives - tp[low], negatives - fp[low]] };
  const sizes = Object.fromEntries(Object.entries(zones).map(([name, [own, others]]) => [name, own + others]));
  const shares = { sensitivity: tp[low] / positives, specificity: 1 - fp[high] / negatives, precision: tp[high] / sizes.yes, npv: zones.no[1] / sizes.no };
  const texts = { sensitivity: percent(shares.sensitivity), specificity: percent(shares.specificity) };
  for (const [name, [own, others]] of Object.entries(zones)) {
    const figures = { rows: number(sizes[name]), positives: number(own), negatives: number(others) };
    figures.share = percent(sizes[name] / (positives + negatives));
    figures.risk = withWilson(own / sizes[name], sizes[name] * data.worth);
    for (const [figure, text] of Object.entries(figures)) texts[`${name}-${figure}`] = text;
  }
  const counts = [tp[low], fp[high], zones.no[0], negatives - fp[high], sizes.review];
  if (amounts) texts.money = number(counts.reduce((total, count, place) => total + count * amounts[place], 0));
  const breaches = Object.entries(floors)
    .filter(([name, floor]) => shares[name] < floor - 1e-12)
    .map(([name, floor]) => `${(100 * (floor - shares[name])).toFixed(1)} points under the ${name} of ${percent(floor)}.`);
  if (most !== null && sizes.review > most) breaches.push(`${number(sizes.review - most)} over the limit of ${number(most)} reviews.`);
  texts.breach = breaches.join(" ");
  const isChosen = low === start[0] && high === start[1];
  const chosen = `${names[start[0]]} and ${names[start[1]]}`;
  const which = isChosen ? `At the chosen cut-offs (${chosen})` : `At tried cut-offs (${names[low]} and ${names[high]}), not the chosen (${chosen})`;
  fill((name) => texts[name], which, isChosen);
}

const [ruleOut, ruleIn] = ["out", "in"].map((name, place) => makeHandle(`-${name}`, all(`.${name}:not(.target)`), data.start[place], show));
follow(all(".target").pop(), (row) => (Math.abs(row - ruleOut.row) < Math.abs(row - ruleIn.row) ? ruleOut : ruleIn).move(row));
one("#back").addEventListener("click", () => {
  ruleOut.move(data.start[0]);
  ruleIn.move(data.start[1]);
});
show(ruleIn);
