// The view lives in the address, so that reloading, Back and a shared link all show the same thing.
// It reads "#place&topic=3&output=1&search=word". A place is a section's id, "topic-3", "document-867" or
// "mistakes-2-7" (the documents of class 2 that were taken for class 7).
const firstOutput = data.choosesClass ? null : 0;
const documentAt = new Map(data.documents.map((own, d) => [own.number, d]));
let view = readAddress();

function readAddress() {
  const [place, ...rest] = location.hash.slice(1).split("&");
  const given = new URLSearchParams(rest.join("&"));
  const among = (list, text) => (/^\d+$/.test(text) && Number(text) < list.length ? Number(text) : null);
  const [kind, ...numbers] = place.split("-");
  const topic = among(data.topics, kind === "topic" ? numbers[0] : given.get("topic"));
  const exists = {
    topic: topic !== null,
    document: documentAt.has(Number(numbers[0])),
    mistakes: place in data.mistakes,
  };
  return {
    place,
    panel: exists[kind] === true ? kind : null,
    number: Number(numbers[0]),
    topic,
    output: among(data.effects, given.get("output")) ?? firstOutput,
    search: given.get("search") ?? "",
  };
}

// Go to the present view with some changes. Typing replaces the last step of the history, and does not add one.
function go(changes, { replaces = false } = {}) {
  const { place, topic, output, search } = { ...view, ...changes };
  const kept = new URLSearchParams();
  if (topic !== null && !place.startsWith("topic-")) kept.set("topic", topic);
  if (output !== firstOutput) kept.set("output", output);
  if (search) kept.set("search", search);
  const address = `#${place}${kept.size ? `&${kept}` : ""}`;
  if (address !== location.hash) history[replaces ? "replaceState" : "pushState"](null, "", address);
  draw();
}
