// Draws the view that the address holds, and connects the controls.
const narrowScreen = matchMedia("screen and (max-width: 900px)");
// What each part last showed. A part is drawn again only if that changes, so that it keeps the focus.
const drawn = {};
let matches = null, opener = null;

function whenChanged(part, state, drawPart) {
  if (drawn[part] !== (drawn[part] = JSON.stringify(state))) drawPart();
}

function draw() {
  view = readAddress();
  const current = view.topic ?? firstTopic();
  whenChanged("topics", view.output, drawTopics);
  whenChanged("search", view.search, () => (matches = drawSearch(view.search)));
  whenChanged("panel", [view.panel && view.place, current, view.output], () => drawPanel(current));
  markTopics(matches, current);
  if (byId("search").value !== view.search) byId("search").value = view.search;
  if (byId("output")) byId("output").value = view.output ?? "";
  // On a narrow screen the panel covers the page, which must then be out of the keyboard's reach.
  byId("panel").classList.toggle("open", view.panel !== null);
  for (const part of document.querySelectorAll("header, footer, #answer, #sections")) {
    part.inert = view.panel !== null && narrowScreen.matches;
  }
}

function focusPlace() {
  const target = view.panel ? byId("panel") : document.querySelector(`section[id="${CSS.escape(view.place)}"]`);
  target?.focus({ preventScroll: true });
  target?.scrollIntoView({ block: view.panel ? "nearest" : "start" });
}

function visit(place, source) {
  if (!byId("panel").contains(source)) opener = source;
  go({ place });
  focusPlace();
}

const focusOpener = () => (opener?.isConnected ? opener : byId(`topic-${view.topic ?? firstTopic()}`)).focus();

function leavePanel() {
  if (narrowScreen.matches) go({ place: "" });
  focusOpener();
}

function lookUp(word) {
  go({ search: word, place: narrowScreen.matches ? "" : view.place });
  byId("search").focus();
}

function download(name) {
  // Excel reads a CSV as UTF-8 only if it starts with a byte order mark.
  const address = URL.createObjectURL(new Blob(["\ufeff", data.tables[name]], { type: "text/csv" }));
  el("a", { href: address, download: `${name}.csv` }).click();
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']"), table = event.target.closest("[data-table]");
  if (table) download(table.dataset.table);
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  visit(link.getAttribute("href").slice(1), link);
});
byId("panel").addEventListener("keydown", (event) => {
  if (event.key === "Escape") leavePanel();
});
byId("search").addEventListener("input", (event) => go({ search: event.target.value }, { replaces: view.search !== "" }));
byId("output")?.addEventListener("change", ({ target }) => go({ output: target.value ? Number(target.value) : null }));
byId("print").addEventListener("click", () => print());
narrowScreen.addEventListener("change", draw);
addEventListener("popstate", () => {
  const wasOpen = view.panel !== null;
  draw();
  if (view.panel) focusPlace();
  else if (wasOpen && narrowScreen.matches) focusOpener();
});
draw();
// The browser moves to the element that the address names when it has loaded, so this must come after.
// A reader who has moved on by then keeps the focus.
const firstAddress = location.hash;
addEventListener("load", () => requestAnimationFrame(() => location.hash === firstAddress && focusPlace()));
