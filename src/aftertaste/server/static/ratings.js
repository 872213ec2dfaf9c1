// The person's ratings. They are kept in this browser, under the name of the model's file.

import { call, model } from "./api.js";
import { announce, byId } from "./common.js";

const FIELDS = ["item", "item_name", "maker", "style", "abv", "price", "year", "rating"];

// By key, oldest first: those given here, and those that a model of one person's ratings holds.
let given = new Map();
let trained = new Map();

export const keyOf = (item) => JSON.stringify(item.item ?? [item.item_name, item.maker, item.year]);
const keyed = (rows) => new Map(rows.map((row) => [keyOf(row), row]));
const storageKey = (health) => `ratings of ${health.model}`;
const hasRating = (row) => row.rating != null;

const sendable = (row) => Object.fromEntries(FIELDS.filter((name) => name === "rating" || row[name] != null).map((name) => [name, row[name]]));

export const allRatings = () => [...[...trained.values()].filter((row) => !given.has(keyOf(row))), ...given.values()];

export const ratingOf = (item) => (given.get(keyOf(item)) ?? trained.get(keyOf(item)))?.rating;

export const hasOwnRatings = () => given.size > 0;

// The part of a request that says whom it is for.
export function person() {
  if (!given.size) return model.sole_user == null ? {} : { user: model.sole_user };
  const rows = allRatings();
  return rows.some(hasRating) ? { ratings: rows.map(sendable) } : {};
}

// Null takes the rating back.
export function rate(item, rating) {
  given.delete(keyOf(item));
  if (rating != null) given.set(keyOf(item), { ...item, rating });
  save();
}

export function addRatings(rows) {
  for (const row of rows) {
    if (hasRating(row) || ratingOf(row) == null) given.set(keyOf(row), row);
  }
  save();
}

export function forgetRatings() {
  given.clear();
  save();
}

function save() {
  try {
    const stored = { version: model.version, scale: model.scale, rows: [...given.values()] };
    if (given.size) localStorage.setItem(storageKey(model), JSON.stringify(stored));
    else localStorage.removeItem(storageKey(model));
    byId("unsaved").hidden = true;
  } catch {
    byId("unsaved").hidden = false;
  }
  announce("ratings");
}

// Another model may have other ids and another scale, so ratings kept for one are matched anew.
export async function loadRatings(health) {
  const matches = async (request) => (await call("matches", request, health.version)).items;
  const stored = JSON.parse(localStorage.getItem(storageKey(health))) ?? { rows: [] };
  let { rows } = stored;
  if (stored.version !== health.version && rows.some(hasRating)) {
    rows = await matches({ ratings: rows.map(sendable), scale: [stored.scale.low, stored.scale.high] });
  }
  trained = keyed(health.sole_user == null ? [] : await matches({}));
  given = keyed(rows);
}

// Another tab has changed them, and this one must not write over that.
addEventListener("storage", async ({ key }) => {
  if (key !== storageKey(model)) return;
  await loadRatings(model);
  announce("ratings");
});
