// The page's data, and helpers that the other scripts share. They are joined into one script.
// Users' text reaches the page only as text nodes and attribute values, never as markup.
// Every figure arrives as text from Python, so that the page, the workbook and the terminal round alike.
"use strict";
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const tone = (number) => (number < 0 ? "down" : "up");
const counted = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

// An element from "tag.class.class", its attributes, and children among which false values are skipped.
function el(tag, attributes, ...children) {
  const [name, ...classes] = tag.split(".");
  const isDrawing = ["svg", "line", "circle", "rect", "text"].includes(name);
  const node = isDrawing ? document.createElementNS("http://www.w3.org/2000/svg", name) : document.createElement(name);
  node.classList.add(...classes.filter(Boolean));
  for (const [key, value] of Object.entries(attributes ?? {})) {
    if (typeof value === "function") node[key] = value;
    else node.setAttribute(key, value);
  }
  return fill(node, children);
}

function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return node;
}

const topicChip = (k, share) => el("a.chip", { href: `#topic-${k}` }, `${share}% `, el("bdi", {}, data.topics[k].title));
const wordChip = (word, note) => el("button.chip", { onclick: () => lookUp(word) }, el("bdi", {}, word), note && ` ${note}`);

// One output's effect for a topic. With no class chosen, it is that of the class which the topic favours.
function effectOf(k, output = view.output) {
  output ??= data.topics[k].favours;
  const cells = data.effects[output]?.[k];
  return cells && { output, ...Object.fromEntries(data.effectFields.map((field, i) => [field, cells[i]])) };
}
