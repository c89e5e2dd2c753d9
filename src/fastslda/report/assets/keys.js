// A long list is one stop for the Tab key, and the arrow keys move inside it.
const shownItems = (list) => [...list.querySelectorAll("a, button")].filter((item) => !item.closest(".filtered"));

function setTabStop(list, stop) {
  const shown = shownItems(list);
  if (!shown.includes(stop)) stop = shown[0];
  for (const item of list.querySelectorAll("a, button")) item.tabIndex = item === stop ? 0 : -1;
  return list;
}

const arrowList = (tag, label, ...items) => setTabStop(el(tag, { role: "group", "aria-label": label, "data-arrows": "" }, items));

function moveInList(event) {
  const list = event.target.closest?.("[data-arrows]");
  if (!list || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
  const items = shownItems(list), at = items.indexOf(event.target);
  const next = { ArrowDown: at + 1, ArrowRight: at + 1, ArrowUp: at - 1, ArrowLeft: at - 1, Home: 0, End: items.length - 1 };
  if (at < 0 || !(event.key in next)) return;
  event.preventDefault();
  items[next[event.key]]?.focus();
}

document.addEventListener("keydown", moveInList);
document.addEventListener("focusin", (event) => {
  const list = event.target.closest?.("[data-arrows]");
  if (list) setTabStop(list, event.target);
});
for (const list of document.querySelectorAll("[data-arrows]")) setTabStop(list);
