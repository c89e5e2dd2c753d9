// Finding words: which topics use them, and which of the quoted documents hold them.
const respell = (text) => text.replace(/[^a-z0-9 ]/gu, (letter) => data.index.letters[letter] ?? letter);
const fold = (text) => respell(respell(text).normalize("NFKC").toLowerCase());
const folded = data.index.words.map(fold);
const wordAt = new Map([...data.index.forms.map(([form, n]) => [fold(form), n]), ...folded.map((word, n) => [word, n])]);
const exactlyAt = new Map(data.index.words.map((word, n) => [word, n]));
const leftOut = new Set(data.index.leftOut.map(fold));
const find = (word) => exactlyAt.get(word) ?? wordAt.get(fold(word));

// These follow text/splitting.py. Browsers cut Japanese, Chinese and Thai with the same dictionaries as it does.
const RUN = /[\p{L}\p{N}][\p{L}\p{N}\p{M}\u200c\u200d\xad]*(?:(?<=n)'t(?![\p{L}\p{N}]))?|\p{Extended_Pictographic}/giu;
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/u;
const INSIDE_KATAKANA = /(?<=[\p{sc=Katakana}ー]) (?=[\p{sc=Katakana}ー])/gu;

function splitRun(run) {
  if (find(run) !== undefined || !UNSPACED.test(run)) return [run];
  const parts = Array.from(new Intl.Segmenter("und", { granularity: "word" }).segment(run), (part) => part.segment);
  return parts.join(" ").replace(INSIDE_KATAKANA, "").split(" ");
}

// The query's terms. Neighbouring words stay together where the model counts them as a phrase.
function termsOf(query) {
  if (find(query) !== undefined) return [query];
  const words = (query.replace(/[’‘´`ʼ′＇]/g, "'").match(RUN) ?? [query]).flatMap(splitRun), terms = [];
  while (words.length) {
    const length = [5, 4, 3, 2].find((n) => n <= words.length && find(words.slice(0, n).join(" ")) !== undefined) ?? 1;
    terms.push(words.splice(0, length).join(" "));
  }
  return [...new Set(terms)];
}

// The topics that make most use of word n, and then any others that list it.
function usersOf(n) {
  const word = data.index.words[n], size = data.index.uses.length / folded.length;
  const uses = data.index.uses.slice(n * size, (n + 1) * size);
  const main = uses.flatMap((k, i) => (i % 2 || (i && uses[i + 1] < 5) ? [] : [[k, uses[i + 1]]]));
  const lists = (topic, k) => (topic.words.includes(word) || topic.distinct.includes(word)) && !main.some(([own]) => own === k);
  return { main, listing: data.topics.flatMap((topic, k) => (lists(topic, k) ? [k] : [])) };
}

function termResult(term) {
  const n = find(term), name = el("b", {}, el("bdi", {}, data.index.words[n] ?? term));
  if (n === undefined) {
    const reason = leftOut.has(fold(term)) ? "is left out of the model, as a stop word or a very common one." : data.index.whyAbsent;
    return el("p", {}, name, ` ${reason}`);
  }
  const { main, listing } = usersOf(n);
  const chips = [main.map(([k, share]) => topicChip(k, share)), listing.map((k) => el("a.chip", { href: `#topic-${k}` }, data.topics[k].title))];
  return el("p", {}, name, " is used by ", arrowList("span", `Topics that use ${term}`, chips));
}

// The documents that hold all the words, with those that hold the query as it was typed first.
function documentsWith(numbers, query) {
  const places = data.documents.flatMap((own, d) => {
    if (!numbers.every((n) => own.words.includes(n))) return [];
    const isExact = fold(plainText(own.pieces)).includes(fold(query));
    return [{ d, isExact, at: Math.max(0, own.pieces.indexOf(own.words.indexOf(numbers[0])) - 1) }];
  });
  const links = places.sort((a, b) => b.isExact - a.isExact).map(({ d, at }) => () => excerpt(d, at));
  const list = arrowList("div", "Documents found", links.slice(0, 3).map((link) => link()));
  const showAll = (event) => {
    fill(list, links.map((link) => link())).children[3].focus();
    event.target.remove();
  };
  const heading = el("p.muted", {}, `In ${links.length} of the ${counted(data.documents.length, "document")} that this page quotes`);
  return links.length && [heading, list, links.length > 3 && el("button.chip", { onclick: showAll }, "Show all")];
}

// Draws what the query finds, and returns the topics to list: null for all.
function drawSearch(typed) {
  const query = typed.trim();
  if (!query) {
    fill(byId("found"));
    return null;
  }
  const terms = termsOf(query), numbers = terms.map(find).filter((n) => n !== undefined), last = fold(terms.at(-1));
  const where = (test) => folded.flatMap((word, n) => (word !== last && test(word) ? [n] : []));
  const isStem = (word) => numbers.length < terms.length && 2 * word.length >= last.length && last.startsWith(word);
  const tests = [isStem, (word) => word.startsWith(last), (word) => word.includes(last)];
  const similar = [...new Set(tests.flatMap(where))].slice(0, 8);
  const named = data.topics.flatMap((topic, k) => (fold(topic.name).includes(fold(query)) ? [k] : []));
  fill(
    byId("found"),
    terms.map(termResult),
    similar.length && el("p.muted", {}, "Other words: ", arrowList("span", "Other words", similar.map((n) => wordChip(data.index.words[n])))),
    numbers.length && documentsWith(numbers, query),
  );
  const topics = [...named, ...numbers.map(usersOf).flatMap(({ main, listing }) => [...main.map(([k]) => k), ...listing])];
  return topics.length ? new Set(topics) : null;
}
