// A review's rating, as it is typed.

import { call, model } from "./api.js";
import { bar, byId, element, on, points, signed } from "./common.js";
import { view } from "./view.js";

let explains;

const update = view(byId("verdict"), async () => {
  const answer = await rated(byId("review").value);
  showVerdict(answer);
  showWords({ text: "", words: [], phrases: [], ...answer });
  byId("aspects").replaceChildren(...(answer.aspects ?? []).map(aspectRow));
});

// Some learners predict, but cannot say why.
async function rated(text) {
  try {
    if (explains) return await call("explain", { text });
  } catch (error) {
    if (error.status !== 422) throw error;
  }
  const answer = await call("predict", { text });
  explains = false;
  return answer;
}

byId("review").addEventListener("input", update);
on("ready", () => {
  explains = true;
  byId("lowest").textContent = model.scale.low;
  byId("highest").textContent = model.scale.high;
  if (model.reads) update();
});

const along = (value, { low, high }) => (value - low) / (high - low || 1);

function showVerdict({ prediction, low, high, evidence }) {
  const isRead = evidence.includes("text");
  const percent = (value) => 100 * along(value, model.scale);
  byId("verdict").classList.toggle("idle", !isRead);
  byId("rating").textContent = points(prediction);
  byId("interval").textContent = isRead ? `90% interval: ${points(low)} to ${points(high)}` : "the average, before any known words";
  byId("needle").style.left = `${percent(prediction)}%`;
  byId("band").style.left = `${percent(low)}%`;
  byId("band").style.right = `${100 - percent(high)}%`;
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
  return element(
    "div",
    { title: aspect.sentences.join(" ") },
    element("dt", {}, aspect.name),
    bar(along(aspect.prediction, aspect)),
    element("dd", {}, element("b", {}, aspect.prediction.toFixed(1)), ` / ${aspect.high}`),
  );
}
