// What the panel shows: a topic, a document, or the documents of one class that were taken for another.
// A document's pieces are plain text, a word, that word's place in the document's `words`, plain text, and so on.
const plainText = (pieces) => pieces.filter((_, i) => i % 3 !== 2).join("");

// A link to document d with a line or two of it: its start, or the surroundings of the piece at `at`.
function excerpt(d, at = 0) {
  const own = data.documents[d], clip = (text, ...range) => Array.from(text).slice(...range).join("");
  const before = plainText(own.pieces.slice(0, at)), after = plainText(own.pieces.slice(at && at + 2));
  const length = (at ? 110 : 170) / (/[\u3000-\u9fff]/.test(after) ? 2 : 1);
  // A cut falls between words, where a space is near.
  const start = before.length > 50 ? `…${clip(before, -50).replace(/^\S{0,15}\s+/, "")}` : before;
  const end = after.length > length ? `${clip(after, 0, length).replace(/\s+\S{0,15}$/, "")}…` : after;
  const text = el("span", { dir: "auto" }, at > 0 && [start, el("mark", {}, own.pieces[at])], end);
  return el("a.excerpt", { href: `#document-${own.number}` }, text, el("small", {}, [own.name, own.verdict].filter(Boolean).join(" · ")));
}

const excerpts = (heading, documents) => documents.length && [el("h3", {}, heading), documents.map((d) => excerpt(d))];

function effectFacts(topic, effect) {
  if (!effect) return [["Class", "No class is clearly likelier where there is more of it."]];
  if (effect.at === null) return [["Effect", "These documents cannot tell."]];
  const sureness = effect.interval && `, with a 95% interval of ${effect.interval}. ${data.sureness[effect.sureness]}`;
  return [
    [`Effect on ${data.subjects[effect.output]}`, [el("b", {}, effect.text), ` for a rise of ${topic.step} in its share`, sureness || "."]],
    effect.mean && [data.means[effect.output], [el("b", {}, effect.mean), ` where it is the main theme, and ${effect.rest} elsewhere.`]],
    effect.change && ["If those were like the rest", ["The overall figure would move by ", el("b", {}, effect.change), "."]],
  ];
}

function topicPanel(k) {
  const topic = data.topics[k], others = topic.distinct.filter((word) => !topic.words.includes(word));
  const facts = [...(hasEffects ? effectFacts(topic, effectOf(k)) : []), ...topic.facts].filter(Boolean);
  const bar = (word, i) => el("button", { style: `--fill:${topic.bars[i]}%`, onclick: () => lookUp(word) }, word);
  return [
    el("h2", {}, `${topic.kind === "theme" ? "Theme" : "Topic"} ${k}: `, el("bdi", {}, topic.title)),
    topic.warning && el("p.notice", {}, topic.warning),
    el("dl", {}, facts.map(([term, text]) => [el("dt", {}, term), el("dd", {}, text)])),
    el("h3", {}, "Likeliest words"),
    arrowList("div.bars", "Likeliest words", topic.words.map(bar)),
    others.length && [el("h3", {}, "Also distinctive"), arrowList("div", "Distinctive words", others.map((word) => wordChip(word)))],
    topic.quotes.map(([heading, documents]) => excerpts(heading, documents)),
  ];
}

function documentPanel(d, k) {
  const own = data.documents[d];
  const word = (text, n) => {
    const strength = hasEffects ? own.strengths[n] : 70 * (own.topics[n] === k);
    const hint = `${data.index.words[own.words[n]]}: topic ${own.topics[n]} (${data.topics[own.topics[n]].title})`;
    return el(`mark.${tone(strength)}`, { style: `--fill:${0.55 * Math.abs(strength)}%`, title: hint }, text);
  };
  const text = own.pieces.map((piece, i) => (i % 3 === 0 ? piece.replace(/\n\s*\n/g, "\n\n") : i % 3 === 1 && word(piece, own.pieces[i + 1])));
  const legend = hasEffects
    ? [el("mark.up", {}, "Blue"), ` words raise ${own.toward} and `, el("mark.down", {}, "orange"), " ones lower it; the deeper, the more."]
    : [el("mark.up", {}, "Blue"), ` words belong to theme ${k}.`];
  const pushes = own.pushes.map((push, n) => wordChip(data.index.words[own.words[n]], push));
  return [
    el("h2", {}, own.name),
    own.verdict && el("p", {}, own.verdict),
    el("p.muted", {}, legend),
    el("div.text", { dir: "auto" }, text, own.cut && el("small", {}, " … (the rest is not in this page)")),
    pushes.length && [el("h3", {}, data.pushHeading), arrowList("div.pushes", "Largest pushes", pushes)],
    own.mixture.length && [el("h3", {}, "Themes"), own.mixture.map(([topic, share]) => topicChip(topic, share))],
  ];
}

function drawPanel(k) {
  const mistakes = data.mistakes[view.place];
  const contents = {
    document: () => documentPanel(documentAt.get(view.number), k),
    mistakes: () => [el("h2", {}, mistakes.heading), el("p", {}, mistakes.note), mistakes.documents.map((d) => excerpt(d))],
    topic: () => topicPanel(k),
  }[view.panel ?? "topic"]();
  const back = view.panel === "document" && el("a.back", { href: `#topic-${k}` }, "← ", el("bdi", {}, data.topics[k].title));
  fill(byId("panel"), el("div.exits", {}, el("span", {}, back), el("button.close", { onclick: leavePanel }, "Close ✕")), contents);
  byId("panel").scrollTop = 0;
}
