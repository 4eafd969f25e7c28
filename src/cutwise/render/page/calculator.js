// One typed row, decided by the rule.
const fields = all("#calculator :is(input, select)");
const DECISIONS = { 1: ["yes", "Flag this row."], 0.5: ["review", "Send this row to review."], 0: ["no", "Do not flag this row."] };

// A field's value, or a remark on why it has none. The rule itself fills in a blank amount.
function readField(field) {
  const text = field.value.trim();
  const isScore = field === fields[0];
  if (text === "") return isScore ? { remark: "Type the row's score." } : { value: NaN };
  if (!isScore && text.endsWith("%")) return { remark: "Type the number as the column holds it, without %." };
  const read = readNumber(text);
  return isScore && data.isProbability && (read.value < 0 || read.value > 1) ? { remark: "Type a number from 0 to 1." } : read;
}

function outcome() {
  const inputs = {};
  for (const field of fields) {
    const { value, remark } = readField(field);
    if (remark) return { words: `${field.dataset.column}: ${remark}` };
    inputs[field.id] = value;
  }
  const values = evaluate(inputs);
  if (Number.isNaN(values[data.decision])) return { words: "The rule cannot decide this row: its score stands for a missing value, or an amount divides by 0." };
  const [decision, words] = DECISIONS[values[data.decision]];
  const gain = values[data.gain];
  const money = `${gain < 0 ? "lose" : "gain"} ${amount(Math.abs(gain))}`;
  return { decision, words, reason: `The row's risk is ${percent(values[data.risk])}. Compared with leaving the row alone, flagging it is expected to ${money}.` };
}

function show() {
  const { decision = "", words, reason = "" } = outcome();
  one("#result").className = decision;
  one("#decision").textContent = words;
  one("#reason").textContent = reason;
}

one("#calculator").addEventListener("input", show);
show();
