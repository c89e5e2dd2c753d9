// The list of topics, each with its effect drawn on an axis. Marks are SVG, which prints with backgrounds off.
const hasEffects = data.effects.length > 0;

function ranked(kind) {
  const topics = data.topics.flatMap((topic, k) => (topic.kind === kind ? [k] : []));
  if (!hasEffects) return topics.sort((a, b) => data.topics[b].size - data.topics[a].size);
  const output = (k) => effectOf(k)?.output ?? data.effects.length, at = (k) => effectOf(k)?.at ?? 0;
  return topics.sort((a, b) => output(a) - output(b) || at(b) - at(a));
}

// The panel starts with the theme that heads the summary.
const firstTopic = () => Number(byId("panel").dataset.first || ranked("theme")[0] || 0);

// The axis holds every estimate. An interval far wider than all of them runs off its end.
function axisFor(effects) {
  const isRatio = data.ratios[view.output ?? 0];
  const reach = 1.6 * Math.max(0, ...effects.map((effect) => Math.abs(effect.at ?? 0)));
  if (!reach) return { place: () => "50%", ticks: [[0, isRatio ? "×1" : "0"]] };
  const low = Math.max(-reach, Math.min(0, ...effects.map((effect) => effect.low ?? effect.at ?? 0)));
  const high = Math.min(reach, Math.max(0, ...effects.map((effect) => effect.high ?? effect.at ?? 0)));
  const place = (at) => `${7 + (86 * (Math.min(Math.max(at, low), high) - low)) / (high - low)}%`;
  const least = (high - low) / 4.5, decade = 10 ** Math.floor(Math.log10(least));
  const steps = isRatio ? [1.02, 1.05, 1.1, 1.25, 1.5, 2, 4, 10, 100, 1e6].map(Math.log) : [1, 2, 2.5, 5, 10].map((n) => n * decade);
  const step = steps.find((size) => size >= least) ?? Infinity;
  const label = (at) =>
    isRatio
      ? `×${Math.exp(at).toLocaleString("en", { maximumSignificantDigits: at < 0 ? 2 : 3 })}`
      : at.toLocaleString("en", { maximumSignificantDigits: 3, signDisplay: "exceptZero" });
  const ticks = [-4, -3, -2, -1, 0, 1, 2, 3, 4].map((n) => n && n * step).filter((at) => low <= at && at <= high);
  // Long labels would touch, so then only every second one is written.
  const isCrowded = ticks.length > 3 && ticks.some((at) => label(at).length > 5);
  return { place, ticks: ticks.filter((at) => !isCrowded || Math.round(at / step) % 2 === 0).map((at) => [at, label(at)]) };
}

function marks(effect, { place }) {
  return [
    el("line.zero", { x1: place(0), x2: place(0), y1: 0, y2: "100%" }),
    effect && effect.low !== null && el("line.range", { x1: place(effect.low), x2: place(effect.high), y1: "50%", y2: "50%" }),
    effect && effect.at !== null && el("circle.dot", { cx: place(effect.at), cy: "50%", r: 5 }),
  ];
}

const plot = (...shapes) => el("span.plot", { "aria-hidden": true }, el("svg", {}, shapes));

function topicRow(k, axis) {
  const topic = data.topics[k], effect = effectOf(k), largest = Math.max(...data.topics.map((own) => own.size));
  const bar = el("rect.bar", { width: `${(100 * topic.size) / largest}%`, y: "50%", height: 10, transform: "translate(0 -5)" });
  const figure = !hasEffects ? topic.share : effect?.text || "–";
  return el(
    `button.row.${effect ? tone(effect.at) : ""}.${effect?.clear ? "clear" : ""}`,
    { id: `topic-${k}`, onclick: (event) => visit(`topic-${k}`, event.currentTarget) },
    el("small", {}, String(k)),
    el(
      "span.label",
      {},
      hasEffects && view.output === null && el("b.class", {}, data.outputs[topic.favours] ?? "No clear class"),
      topic.name && [el("b", {}, topic.name), " "],
      el("bdi", {}, topic.distinct.slice(0, 7).join(", ")),
      topic.doubts.map((doubt) => [" ", el("span.badge", {}, `† ${doubt}`)]),
    ),
    el("span.number.count", {}, topic.documents, el("span.unseen", {}, topic.documents && " documents")),
    plot(hasEffects ? marks(effect, axis) : bar),
    el("span.number.figure", {}, figure, hasEffects && el("span.star", {}, effect?.clear && "*"), el("small.interval", {}, effect?.interval)),
  );
}

function topicList({ kind, heading, note }) {
  const topics = ranked(kind), axis = axisFor(topics.map((k) => effectOf(k)).filter(Boolean));
  const ticks = hasEffects && axis.ticks.map(([at, label]) => el("text", { x: axis.place(at), y: "70%" }, label));
  const head = el(
    "div.row.axis",
    { "aria-hidden": true },
    el("span"),
    el("span"),
    el("small.number.count", {}, kind === "theme" && "Documents"),
    plot(ticks),
    el("small.number.figure", {}, hasEffects ? "Effect" : "Share"),
  );
  const rows = topics.map((k) => topicRow(k, axis));
  return topics.length && el("div.kind", {}, heading && [el("h3", {}, heading), el("p.muted", {}, note)], el("div.rows", {}, el("div.top", {}, head), el("div", {}, rows)));
}

function drawTopics() {
  fill(byId("topics"), data.kinds.map(topicList));
  fill(byId("meaning"), data.meanings[view.output] ?? data.meaning);
  const covariates = data.covariates[view.output] ?? [];
  const row = ([name, text, interval]) => el("tr", {}, el("th", { scope: "row" }, name), el("td.number", {}, text), el("td.muted", {}, interval));
  fill(byId("covariates"), covariates.length && [el("h3", {}, "Covariates, for a rise of 1"), el("table", {}, covariates.map(row))]);
}

// Show only the topics that a search found, or all for null, and mark the one in the panel.
function markTopics(matches, current) {
  for (const [k] of data.topics.entries()) {
    byId(`topic-${k}`).classList.toggle("filtered", matches !== null && !matches.has(k));
    byId(`topic-${k}`).setAttribute("aria-current", k === current);
  }
  for (const list of byId("topics").children) list.classList.toggle("filtered", !list.querySelector("button:not(.filtered)"));
  setTabStop(byId("topics"), byId(`topic-${current}`));
}
