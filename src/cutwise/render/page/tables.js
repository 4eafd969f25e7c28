// Tables sort by a column, and are copied as plain rows and columns.
const cellText = (cell) => cell.textContent.trim().replace(/\s+/g, " ");
const isText = (cell) => cell.classList.contains("text");

function sortBy(heading) {
  const table = heading.closest("table");
  const direction = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  const textOf = (row) => cellText(row.cells[heading.cellIndex]);
  const numberOf = (row) => parseFloat(textOf(row).replace(/[,<>\u2264\u2265]/g, ""));
  const byText = (a, b) => direction * textOf(a).localeCompare(textOf(b), "en", { numeric: true });
  // A cell without a number goes last in either direction.
  const byNumber = (a, b) => isNaN(numberOf(a)) - isNaN(numberOf(b)) || direction * (numberOf(a) - numberOf(b));
  const [body] = table.tBodies;
  body.append(...[...body.rows].sort(isText(heading) ? byText : byNumber));
  for (const each of heading.parentNode.cells) each.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
}

// A spreadsheet would run a pasted name such as =A1 as a formula.
function copiedText(cell) {
  const text = cellText(cell);
  return isText(cell) && /^[=+@-]./.test(text) && Number.isNaN(Number(text)) ? `'${text}` : text;
}

function copyRows(table, rows, clipboard) {
  const copy = document.createElement("table");
  copy.border = 1;
  copy.style.borderCollapse = "collapse";
  if (table.caption) copy.createCaption().textContent = cellText(table.caption);
  for (const row of rows) {
    const line = copy.insertRow();
    for (const cell of row.cells) {
      const copied = line.appendChild(document.createElement(cell.tagName));
      copied.textContent = copiedText(cell);
      copied.align = isText(cell) ? "left" : "right";
    }
  }
  clipboard.setData("text/html", copy.outerHTML);
  clipboard.setData("text/plain", rows.map((row) => [...row.cells].map(copiedText).join("\t")).join("\n"));
}

// A selection of several rows of one table is copied as whole rows, under their header.
document.addEventListener("copy", (event) => {
  const selection = getSelection();
  const isSelected = (node) => selection.containsNode(node, true);
  const rows = all("tr").filter(isSelected);
  const table = rows[0]?.closest("table");
  if (rows.length < 2 || !table.parentNode.contains(selection.anchorNode) || !table.parentNode.contains(selection.focusNode)) return;
  if (!rows.every((row) => table.contains(row))) return;
  copyRows(table, [...new Set([...table.tHead.rows, ...rows])], event.clipboardData);
  event.preventDefault();
});

for (const heading of all(".sorts thead th")) {
  const button = Object.assign(document.createElement("button"), { type: "button", title: "Sort by this column" });
  button.append(...heading.childNodes);
  button.addEventListener("click", () => sortBy(heading));
  heading.append(button);
}

for (const region of all(".scrolls")) {
  const button = Object.assign(document.createElement("button"), { type: "button", className: "copy live", textContent: "Copy table" });
  button.addEventListener("click", () => {
    getSelection().selectAllChildren(region);
    button.textContent = document.execCommand("copy") ? "Copied" : "Select the table to copy it";
    getSelection().removeAllRanges();
  });
  button.addEventListener("blur", () => (button.textContent = "Copy table"));
  region.after(button);
}
