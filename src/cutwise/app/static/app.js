// The settings live in the address. After each change, the screen is fetched again and its live parts are swapped.
"use strict";
const form = document.querySelector("form");
const byId = (id) => document.getElementById(id);
const TYPING_PAUSE = 350;
let fetching = new AbortController();
let typing;
let lastBox;
let tried = [];

// This screen's controls, over the settings that other screens made.
function settings() {
  const all = new URLSearchParams(byId("settled").value);
  for (const { name } of form.elements) all.delete(name);
  for (const [name, value] of new FormData(form)) if (value) all.append(name, value);
  return all;
}

function show(state) {
  document.body.dataset.state = state;
  for (const fault of document.querySelectorAll("details .fault:not(:empty)")) fault.closest("details").open = true;
}

function swap(page) {
  const focused = document.activeElement;
  for (const fresh of page.querySelectorAll("[data-live]")) {
    const old = byId(fresh.id);
    if (!old || old.isEqualNode(fresh)) continue;
    old.replaceWith(document.importNode(fresh, true));
    if (fresh.id === "view") offer([]);
  }
  if (!focused.isConnected) byId(focused.id)?.focus({ preventScroll: true });
}

// The server stops any work that no page asks for, so to cancel is to stop asking.
async function refresh() {
  fetching.abort();
  const { signal } = (fetching = new AbortController());
  byId("trouble").textContent = "";
  try {
    do {
      const response = await fetch(location.href, { signal });
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      if (!response.ok) return location.reload();
      swap(page);
      show("working" in byId("settled").dataset ? "working" : "ready");
    } while (document.body.dataset.state === "working");
  } catch {
    if (!signal.aborted) lostTheApp();
  }
}

function lostTheApp() {
  byId("trouble").textContent = "The app has stopped. To start it again, run: cutwise app";
  show("stopped");
}

// All that is typed into one box makes one step for the back button.
function update(box = null) {
  clearTimeout(typing);
  const query = `?${settings()}`;
  if (query !== location.search) history[box && box === lastBox ? "replaceState" : "pushState"](null, "", query);
  lastBox = box;
  show("changing");
  refresh();
}

async function upload(input) {
  const [file] = input.files;
  const { into } = input.dataset;
  const { upload: address, mostBytes, tooLarge } = document.body.dataset;
  const [label, fault] = [input.nextElementSibling, byId(`${into}-fault`)];
  const invitation = label.textContent;
  input.value = "";
  fault.textContent = file.size > Number(mostBytes) ? tooLarge : "";
  if (fault.textContent) return;
  label.textContent = `Opening ${file.name}…`;
  try {
    const response = await fetch(`${address}?${new URLSearchParams({ name: file.name })}`, { method: "POST", body: file });
    const { key, screen } = await response.json();
    if (into === "table") return location.assign(screen);
    forgetHowToRead(into);
    byId(into).add(new Option(file.name, key, true, true));
    update();
  } catch {
    fault.textContent = "That file could not be opened. Check that the app is still running, and that the disk has room.";
  } finally {
    label.textContent = invitation;
  }
}

function forgetHowToRead(file) {
  for (const name of ["sheet", "sep", "decimal", "encoding"]) if (byId(`${file}_${name}`)) byId(`${file}_${name}`).value = "";
}

function offer(cutoffs) {
  tried = cutoffs.every(Number.isFinite) ? cutoffs : [];
  const button = byId("adopt");
  if (!button) return;
  button.hidden = !tried.length;
  button.textContent = `Use the cut-off${tried.length > 1 ? "s" : ""} ${tried.join(" and ")}`;
}

function adopt() {
  byId("goal-cutoff").checked = true;
  byId("cutoff").value = tried.at(-1);
  byId("review_cutoff").value = tried.at(-2) ?? "";
  byId("cutoff").focus({ preventScroll: true });
  update();
}

form.addEventListener("input", ({ target }) => {
  if (target.type === "file") return;
  // An answer that is on its way was worked out for the settings before this change.
  fetching.abort();
  clearTimeout(typing);
  forgetHowToRead(target.id);
  const isTyped = ["text", "number", "date"].includes(target.type);
  typing = setTimeout(update, isTyped ? TYPING_PAUSE : 0, isTyped ? target : null);
});
form.addEventListener("change", ({ target }) => target.type === "file" && target.files.length && upload(target));
form.addEventListener("submit", (event) => event.preventDefault());

document.addEventListener("click", ({ target }) => {
  const link = target.closest("a[data-carry]");
  const { control, copy } = target.dataset;
  if (link) link.search = settings();
  if (control) {
    byId(control).value = target.value;
    update();
  }
  if (copy) navigator.clipboard.writeText(byId(copy).textContent).then(() => (target.textContent = "Copied"));
  if (target.id === "adopt") adopt();
  if (target.id === "resume") update();
  if (target.id === "cancel") {
    fetching.abort();
    show("stopped");
    byId("resume").focus();
  }
});

// A file that is dropped beside its place would replace the app in this tab.
for (const kind of ["dragover", "drop"]) document.addEventListener(kind, (event) => event.target.type === "file" || event.preventDefault());
addEventListener("message", ({ source, data }) => source === document.querySelector("iframe")?.contentWindow && offer(data.tried));

addEventListener("popstate", () => location.reload());

show("ready");
if ("working" in byId("settled").dataset) {
  show("working");
  refresh();
}
