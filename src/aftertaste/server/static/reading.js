import { byId, call, element, following, points, signed } from "./common.js";

export function startReading(scale) {
  byId("reading").hidden = false;
  byId("lowest").textContent = scale.low;
  byId("highest").textContent = scale.high;
  const update = following(async () => {
    const explanation = await call("explain", { text: byId("review").value });
    showVerdict(explanation, scale);
    showWords(explanation);
    byId("aspects").replaceChildren(...explanation.aspects.map(aspectRow));
  });
  byId("review").addEventListener("input", update);
  update();
}

const along = (value, { low, high }) => `${(100 * (value - low)) / (high - low || 1)}%`;

function showVerdict({ prediction, low, high, words }, scale) {
  byId("verdict").classList.toggle("idle", !words.length);
  byId("rating").textContent = points(prediction);
  byId("interval").textContent = words.length
    ? `90% interval: ${points(low)} to ${points(high)}`
    : "the average, before any words";
  byId("needle").style.left = along(prediction, scale);
  byId("band").style.left = along(low, scale);
  byId("band").style.right = `calc(100% - ${along(high, scale)})`;
}

function showWords({ text, words, phrases }) {
  // Offsets count code points, and JavaScript strings count halves of an emoji.
  const characters = Array.from(text);
  const strongest = words.reduce((most, word) => Math.max(most, Math.abs(word.contribution)), 0);
  const pieces = document.createDocumentFragment();
  let done = 0;
  for (const word of words) {
    const weight = Math.abs(word.contribution) / strongest;
    if (!(weight > 0.2) || word.start < done) continue;
    const className = side(word) + (weight > 0.55 ? " strong" : "");
    const mark = element("mark", { className, title: signed(word.contribution) }, word.text);
    pieces.append(characters.slice(done, word.start).join(""), mark);
    done = word.end;
  }
  pieces.append(characters.slice(done).join(""));
  byId("highlighted").replaceChildren(pieces);
  byId("legend").hidden = !strongest;
  const felt = phrases.filter((phrase) => Math.abs(phrase.contribution) >= 0.005);
  byId("phrases").replaceChildren(...felt.slice(0, 5).map(phraseChip));
}

const side = (span) => (span.contribution > 0 ? "lift" : "sink");

const phraseChip = (phrase) =>
  element("li", { className: side(phrase) }, phrase.text, " ", element("b", {}, signed(phrase.contribution)));

function aspectRow(aspect) {
  const filled = element("i");
  filled.style.width = along(aspect.prediction, aspect);
  return element(
    "div",
    { title: aspect.sentences.join(" ") },
    element("dt", {}, aspect.name),
    element("dd", { className: "bar" }, filled),
    element("dd", {}, element("b", {}, aspect.prediction.toFixed(1)), ` / ${aspect.high}`),
  );
}
