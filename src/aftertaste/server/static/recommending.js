import { byId, call, element, following, points } from "./common.js";

const SHOWN = 5;
const rated = new Map();
let found = [];
let choices = [];

export function startRecommending(scale) {
  choices = ratingChoices(scale);
  byId("recommending").hidden = false;
  byId("search").addEventListener("input", search);
  byId("rank-by").addEventListener("change", recommend);
  search();
  recommend();
}

// Five evenly spaced ratings that the scale allows.
function ratingChoices({ low, high, step }) {
  const unit = high - low >= 4 ? Math.max(step ?? 1, 1) : (step ?? (high - low) / 4);
  const snap = (value) => high - Math.round((high - value) / unit) * unit;
  const spread = [0, 1, 2, 3, 4].map((at) => Math.max(low, snap(low + ((high - low) * at) / 4)));
  return [...new Set(spread.map((value) => Number(value.toPrecision(6))))];
}

const search = following(async () => {
  const query = new URLSearchParams({ query: byId("search").value, n: SHOWN });
  found = (await call(`items?${query}`)).items;
  const nothing = element("li", { className: "note" }, "Nothing has that name.");
  byId("found").replaceChildren(...(found.length ? found.map(foundRow) : [nothing]));
  showRatings();
});

const recommend = following(async () => {
  const ratings = [...rated].map(([item, { rating }]) => ({ item, rating }));
  const asked = { ratings, n: SHOWN, rank_by: byId("rank-by").value };
  const items = ratings.length ? (await call("recommend", asked)).items : [];
  byId("recommended").replaceChildren(...items.map(recommendedRow));
  byId("no-recommendations").hidden = items.length > 0;
  byId("no-recommendations").textContent = ratings.length
    ? "Nothing is left to recommend."
    : "Rate a few items, and suggestions appear here with their reasons. Your ratings are not stored.";
});

const nameOf = (item) => item.item_name ?? item.item;

function described(item, ...more) {
  const facts = [item.maker, item.style].filter(Boolean).join(" · ");
  return element("div", {}, element("b", {}, nameOf(item)), element("small", {}, facts), ...more);
}

function foundRow(item) {
  const buttons = choices.map((value) => element("button", { value, onclick: () => rate(item, value) }, value));
  const group = element("span", { className: "choices", role: "group", ariaLabel: `Rate ${nameOf(item)}` }, ...buttons);
  return element("li", {}, described(item), group);
}

function recommendedRow(item) {
  const reason = element("small", { className: "reason" }, item.reason);
  const predicted = element("span", { className: "predicted"}, points(item.prediction));
  return element("li", {}, described(item, reason), predicted);
}

// Choosing the same rating again takes it back.
function rate(item, rating) {
  if (rated.get(item.item)?.rating === rating) rated.delete(item.item);
  else rated.set(item.item, { item, rating });
  showRatings();
  recommend();
}

function showRatings() {
  found.forEach((item, row) => {
    for (const button of byId("found").children[row].querySelectorAll("button")) {
      button.ariaPressed = String(rated.get(item.item)?.rating === Number(button.value));
    }
  });
  byId("rated-title").hidden = !rated.size;
  byId("rated").replaceChildren(...[...rated.values()].map(ratedChip));
}

function ratedChip({ item, rating }) {
  const remove = element("button", { ariaLabel: `Remove ${nameOf(item)}`, onclick: () => rate(item, rating) }, "×");
  return element("li", {}, nameOf(item), " ", element("b", {}, rating), remove);
}
