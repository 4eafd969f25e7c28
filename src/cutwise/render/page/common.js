// What the page's scripts share: reading numbers, writing them as the library does, and repeating its formulas.
"use strict";
const one = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const data = JSON.parse(one("#data")?.textContent ?? "{}");

// The value of some typed text, or a remark on why it has none. "40%" is 0.4.
function readNumber(text) {
  if (/^[1-9]\d{0,2},\d{3}$/.test(text)) return { remark: "That comma could mark decimals or thousands. Use a point, or none." };
  const plain = text.replace("\u2212", "-").replace(",", ".").replace(/\s*%$/, "e-2");
  const value = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(plain) ? Number(plain) : NaN;
  return Number.isFinite(value) ? { value } : { remark: "Type a number." };
}

// Python rounds a float's exact value, and takes a half to the even digit.
const written = (value, options) =>
  new Intl.NumberFormat("en-US", { roundingMode: "halfEven", signDisplay: "negative", ...options }).format(value.toPrecision(60));
const fixed = (value, digits) => written(value, { minimumFractionDigits: digits, maximumFractionDigits: digits });

function amount(value) {
  if (!Number.isFinite(value)) return Number.isNaN(value) ? "n/a" : `${value < 0 ? "-" : ""}inf`;
  return Math.abs(value) >= 100 ? fixed(value, 0) : written(value, { maximumSignificantDigits: 3 });
}

function percent(share) {
  if (Number.isNaN(share)) return "n/a";
  if (0 < share && share < 0.0005) return "<0.1%";
  return 0.9995 <= share && share < 1 ? ">99.9%" : `${fixed(100 * share, 1)}%`;
}

const FORMATS = {
  share: percent,
  count: amount,
  ratio: amount,
  index: (value) => (Number.isNaN(value) ? "n/a" : fixed(value, 3)),
  interval: (low, high) => (Number.isNaN(low) ? "" : `${fixed(100 * low, 1)}\u2013${fixed(100 * high, 1)}`),
};

const passingNaN = (pick) => (a, b) => (Number.isNaN(a) ? b : Number.isNaN(b) ? a : pick(a, b));
// NumPy's ufuncs, by name.
const UFUNCS = {
  add: (a, b) => a + b,
  subtract: (a, b) => a - b,
  multiply: (a, b) => a * b,
  divide: (a, b) => a / b,
  negative: (a) => -a,
  square: (a) => a * a,
  greater: (a, b) => Number(a > b),
  greater_equal: (a, b) => Number(a >= b),
  heaviside: (a, atZero) => (a === 0 ? atZero : (Math.sign(a) + 1) / 2),
  fmin: passingNaN(Math.min),
  fmax: passingNaN(Math.max),
  minimum: Math.min,
  maximum: Math.max,
  power: Math.pow,
  sqrt: Math.sqrt,
  sign: Math.sign,
  exp: Math.exp,
  log: Math.log,
  log1p: Math.log1p,
};

// The value of each step that formulas.py recorded, for these inputs.
function evaluate(inputs) {
  const values = [];
  for (const [kind, ...operands] of data.steps) {
    if (kind === "input") values.push(inputs[operands[0]]);
    else if (kind === "constant") values.push(Number(operands[0]));
    else values.push(UFUNCS[kind](...operands.map((place) => values[place])));
  }
  return values;
}

document.body.classList.add("scripted");
