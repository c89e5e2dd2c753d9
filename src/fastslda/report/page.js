// Users' text reaches the page only as text nodes and attribute values, never as markup.
"use strict";
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const isRatio = data.scale !== null && data.scale !== "difference";
const hasChoice = data.outputs.length > 1;
const hasIntervals = data.effects.some((effect) => effect.low !== null);
// An output of -1 shows each topic's strongest class.
const state = { output: hasChoice && data.classes ? -1 : 0, topic: null, matches: null };

function el(tag, properties, ...children) {
  const [name, ...classes] = tag.split(".");
  const node = Object.assign(document.createElement(name), { className: classes.join(" ") }, properties);
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}
const fill = (id, ...children) => byId(id).replaceChildren(...el("div", {}, children).childNodes);
const percent = (share) => `${(100 * share).toFixed(share < 0.0995 ? 1 : 0)}%`;
const short = (number) => String(Number(number.toPrecision(2)));
const signed = (number) => (number > 0 ? "+" : "") + short(number);
const tone = (number) => (number < 0 ? "down" : "up");
const isClear = (effect) => effect.p !== null && effect.p < 0.05;
const title = (k) => data.topics[k].name || data.topics[k].distinct.slice(0, 3).join(", ");
const chip = (text, onclick) => el("button.chip", { onclick }, text);
const topicChip = (k, share) => chip(`${percent(share)} ${title(k)}`, () => showTopic(k, true));
const outputName = (output) => (data.classes ? `“${data.outputs[output]}”` : `column ${data.outputs[output]}`);

function outcome(output) {
  const name = output < 0 ? "the class" : data.outputs.length ? outputName(output) : data.target;
  return data.scale === "odds ratio" ? `the odds of ${name}` : name;
}

const effectsOf = data.topics.map(() => []);
for (const effect of data.effects) effectsOf[effect.topic]?.push(effect);
const strength = (effect) => effect.low ?? effect.at ?? -1e300;
for (const own of effectsOf) own.sort((a, b) => strength(b) - strength(a));
const effectOf = (k) => effectsOf[k].find((effect) => state.output < 0 || effect.output === state.output);

function ranked() {
  const topics = data.topics.map((_, k) => k);
  if (!data.scale) return topics.sort((a, b) => data.topics[b].share - data.topics[a].share);
  const at = (k) => effectOf(k).at ?? 0;
  return topics.filter(effectOf).sort((a, b) => effectOf(a).output - effectOf(b).output || at(b) - at(a));
}

// The axis holds every estimate. An interval far wider than all of them runs off its end.
function axis(effects) {
  const reach = 1.6 * Math.max(1e-300, ...effects.map((effect) => Math.abs(effect.at ?? 0)));
  const low = Math.max(-reach, Math.min(0, ...effects.map((effect) => effect.low ?? effect.at ?? 0)));
  const high = Math.min(reach, Math.max(1e-300, ...effects.map((effect) => effect.high ?? effect.at ?? 0)));
  const place = (at) => 4 + (92 * (Math.min(Math.max(at, low), high) - low)) / (high - low);
  const decade = 10 ** Math.floor(Math.log10((high - low) / 4));
  const steps = isRatio ? [1.02, 1.05, 1.1, 1.25, 1.5, 2, 4, 10, 100, 1e6, 1e300].map(Math.log) : [1, 2, 5, 10].map((n) => n * decade);
  const step = steps.find((size) => size >= (high - low) / 4) ?? Infinity;
  const ticks = [-4, -3, -2, -1, 0, 1, 2, 3, 4].map((n) => n && n * step).filter((at) => low <= at && at <= high);
  const label = (at) => (isRatio ? `×${Number(Math.exp(at).toPrecision(at < 0 ? 2 : 3))}` : signed(at));
  return { place, ticks: ticks.map((at) => el("small", { style: `left:${place(at)}%` }, label(at))) };
}

function marks(effect, place) {
  const range = `left:${place(effect.low)}%;width:${place(effect.high) - place(effect.low)}%`;
  return [
    el("span.zero", { style: `left:${place(0)}%` }),
    effect.low !== null && el("span.range", { style: range }),
    effect.at !== null && el("span.dot", { style: `left:${place(effect.at)}%` }),
  ];
}

function topicRow(k, place, largest) {
  const topic = data.topics[k], effect = effectOf(k);
  const look = effect ? `.${tone(effect.at)}${isClear(effect) ? "" : ".unsure"}` : "";
  const bar = el("span.range.share", { style: `width:${(100 * topic.share) / largest}%` });
  const name = topic.name && el("b", {}, topic.name);
  const favoured = state.output < 0 && el("b.class", {}, data.outputs[effect.output]);
  return el(
    `button.row${look}`,
    { id: `topic-${k}`, ariaCurrent: k === state.topic, title: effect?.interval ?? "", onclick: () => showTopic(k, true) },
    el("small", {}, String(k)),
    el("span.label", {}, favoured, name, topic.distinct.slice(0, 7).join(", ")),
    el("span.plot", {}, effect ? marks(effect, place) : bar),
    el("span.number", {}, effect ? effect.text || "unknown" : percent(topic.share)),
  );
}

function drawTopics() {
  const topics = ranked(), largest = Math.max(...data.topics.map((topic) => topic.share));
  const { place, ticks } = data.scale ? axis(topics.map(effectOf)) : {};
  fill(
    "topics",
    ticks && el("div.row.axis", {}, el("span"), el("span"), el("span.plot", {}, ticks), el("span")),
    topics.filter((k) => state.matches?.has(k) ?? true).map((k) => topicRow(k, place, largest)),
  );
  fill(
    "meaning",
    !data.scale && "Each topic's mean share of a document.",
    data.scale && `The ${isRatio ? "factor on" : "change in"} ${outcome(state.output)} when a topic's share of a ` +
      "document rises by one standard deviation. ",
    hasIntervals && "Lines are 95% intervals. A hollow dot could be chance, given how many effects were tested.",
  );
  const leaders = (kind, label, order) => {
    const own = order.filter((k) => isClear(effectOf(k)) && tone(effectOf(k).at) === kind).slice(0, 2);
    return own.length && el(`p.${kind}`, {}, el("b", {}, label), own.map((k) => chip(title(k), () => showTopic(k, true))));
  };
  fill("leaders", hasIntervals && state.output >= 0 && [leaders("up", "Raise most", topics), leaders("down", "Lower most", [...topics].reverse())]);
  const covariates = data.effects.filter((effect) => effect.topic === null && effect.output === state.output);
  const row = (effect) => el("tr", {}, el("td", {}, effect.name), el("td.number", {}, effect.text), el("td.muted", {}, effect.interval));
  fill("covariates", covariates.length && [el("h3", {}, "Covariates, for a rise of 1"), el("table", {}, covariates.map(row))]);
}

function showPanel(opens, back, ...children) {
  const panel = byId("panel");
  const nav = el("nav", {}, el("span", {}, back), el("button.close", { onclick: closePanel }, "Close ✕"));
  fill("panel", nav, children);
  panel.scrollTop = 0;
  if (!opens) return;
  panel.classList.add("open");
  if (getComputedStyle(panel).position === "fixed") panel.focus();
}

function closePanel() {
  byId("panel").classList.remove("open");
}

function sentence(effect) {
  if (effect.at === null) return "These documents cannot tell this topic's effect from the others'.";
  const verb = isRatio ? `multiplies ${outcome(effect.output)} by` : `changes ${outcome(effect.output)} by`;
  return [
    `${short(100 * effect.shift)} percentage points more of this topic ${verb} `,
    el("b", {}, effect.text.replace("×", "")),
    effect.interval && ` (95% interval ${effect.interval.replaceAll("×", "")}).`,
    effect.p !== null && !isClear(effect) && " That could be chance.",
  ];
}

function showTopic(k, opens) {
  state.topic = k;
  for (const row of byId("topics").children) row.ariaCurrent = row.id === `topic-${k}`;
  const topic = data.topics[k], effect = effectOf(k);
  const bar = (word, i) => {
    const style = `--fill:${(100 * topic.probabilities[i]) / topic.probabilities[0]}%`;
    return el("button", { style, title: `${short(100 * topic.probabilities[i])}% of the topic`, onclick: () => lookUp(word) }, word);
  };
  const others = topic.distinct.filter((word) => !topic.words.includes(word));
  showPanel(
    opens,
    null,
    el("h2", {}, `Topic ${k}: ${title(k)}`),
    effect && el("p", {}, sentence(effect)),
    el("p.muted", {}, `${percent(topic.share)} of the average document · coherence (NPMI) ${topic.coherence.toFixed(2)}`),
    el("h3", {}, "Likeliest words"),
    el("div.bars", {}, topic.words.map(bar)),
    others.length && [el("h3", {}, "Also distinctive"), others.map((word) => chip(word, () => lookUp(word)))],
    data.typical[k].length && [el("h3", {}, "Typical documents"), data.typical[k].map((d) => excerpt(d, 0))],
  );
}

// A document's pieces are plain text, a word, that word's number, plain text, and so on.
const plain = (pieces) => pieces.filter((_, i) => i % 3 !== 2).join("");
const verdict = (own, name) => [name, own.predicted && `predicted ${own.predicted}`, own.actual && `actual ${own.actual}`].filter(Boolean).join(" · ");

function excerpt(d, at) {
  const own = data.documents[d], clip = (text, ...range) => Array.from(text).slice(...range).join("");
  const before = at ? plain(own.pieces.slice(0, at)) : "", after = plain(own.pieces.slice(at && at + 2));
  const length = (at ? 110 : 170) / (/[\u3000-\u9fff]/.test(after) ? 2 : 1);
  const lead = at > 0 && [before.length > 50 && "…", clip(before, -50), el("mark", {}, own.pieces[at])];
  const text = [lead, clip(after, 0, length), after.length > length && "…"];
  return el("button.excerpt", { onclick: () => showDocument(d) }, text, el("small", {}, verdict(own, own.id)));
}

function showDocument(d) {
  const own = data.documents[d], largest = Math.max(1e-300, ...own.pushes.map(Math.abs));
  const word = (text, n) => {
    const push = own.pushes[n], k = own.topics[n];
    const weight = data.scale ? 55 * (Math.abs(push) / largest) ** 0.7 : 40 * (k === state.topic);
    const hint = `${own.words[n]}: ${data.scale ? `${signed(push)}, ` : ""}topic ${k} (${title(k)})`;
    return el(`mark.${tone(push)}`, { style: `--fill:${weight}%`, title: hint }, text);
  };
  const text = own.pieces.map((piece, i) => (i % 3 === 0 ? piece.replace(/\n\s*\n/g, "\n\n") : i % 3 === 1 && word(piece, own.pieces[i + 1])));
  const what = !own.toward ? "the prediction" : data.classes ? `the odds of “${own.toward}”` : `column ${own.toward}`;
  const legend = data.scale
    ? [el("mark.up", {}, "Blue"), ` words raise ${what} and `, el("mark.down", {}, "orange"), " ones lower it; the deeper, the more."]
    : [el("mark.up", {}, "Blue"), ` words belong to topic ${state.topic}.`];
  const strongest = own.words.slice(0, 6).map((name, n) => chip(`${name} ${signed(own.pushes[n])}`, () => lookUp(name)));
  showPanel(
    true,
    el("button.back", { onclick: () => showTopic(state.topic, true) }, `← Topic ${state.topic}`),
    el("h2", {}, own.id),
    el("p", {}, verdict(own)),
    el("p.muted", {}, legend),
    el("div.text", {}, text, own.cut && el("small", {}, " … (the rest is not in this page)")),
    data.scale && [el("h3", {}, isRatio ? "Largest pushes, on the log scale" : "Largest pushes"), strongest],
    el("h3", {}, "Topics"),
    own.mixture.map(([k, share]) => topicChip(k, share)),
  );
}

const fold = (text) => text.normalize("NFKC").toLowerCase();
const folded = data.index.words.map(fold);

function lookUp(word) {
  byId("search").value = word;
  closePanel();
  search();
  byId("search").scrollIntoView({ block: "nearest" });
}

function search() {
  const query = fold(byId("search").value.trim());
  const where = (test) => (query ? folded.flatMap((word, n) => (test(word) ? [n] : [])) : []);
  const tests = [(word) => word === query, (word) => word.startsWith(query), (word) => word.includes(query)];
  const hits = [...new Set(tests.flatMap(where))].slice(0, 9), [best, ...similar] = hits;
  const word = data.index.words[best];
  const uses = (data.index.topics[best] ?? []).map((k, i) => [k, data.index.percents[best][i] / 100]).filter(([, share], i) => !i || share >= 0.05);
  const named = data.topics.flatMap((topic, k) => (fold(topic.name).includes(query) || topic.distinct.includes(word) ? [k] : []));
  state.matches = query ? new Set([...named, ...uses.map(([k]) => k)]) : null;
  const places = data.documents.flatMap((own, d) => {
    const number = own.words.indexOf(word);
    return number < 0 ? [] : [[d, own.pieces.indexOf(number) - 1]];
  });
  fill(
    "found",
    query && !state.matches.size && el("p", {}, "No such word here. The model leaves out rare words and very common ones."),
    hits.length && el("p", {}, el("b", {}, word), " is used by ", uses.map(([k, share]) => topicChip(k, share))),
    similar.length && el("p.muted", {}, "Also: ", similar.map((n) => chip(data.index.words[n], () => lookUp(data.index.words[n])))),
    places.length && el(
      "details",
      { open: true },
      el("summary", {}, `In ${places.length} of the ${data.documents.length} documents in this page`),
      places.slice(0, 3).map(([d, at]) => excerpt(d, at)),
      places.length > 3 && chip("Show all", (event) => event.target.replaceWith(...places.slice(3).map(([d, at]) => excerpt(d, at)))),
    ),
  );
  drawTopics();
}

if (hasChoice) {
  const options = data.outputs.map((_, output) => new Option(outputName(output), output));
  fill("output", data.classes && new Option("Each topic's strongest class", -1), options);
  byId("output").value = state.output;
  byId("output").hidden = false;
  byId("output").onchange = (event) => {
    state.output = Number(event.target.value);
    drawTopics();
    showTopic(state.topic, false);
  };
}
byId("search").oninput = search;
document.onkeydown = (event) => event.key === "Escape" && closePanel();
drawTopics();
showTopic(ranked()[0] ?? 0, false);
