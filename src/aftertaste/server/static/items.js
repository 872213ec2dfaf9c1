// Items as rows of a list, and the control that rates one.

import { model } from "./api.js";
import { announce, element, on, points } from "./common.js";
import { keyOf, rate, ratingOf } from "./ratings.js";

const MOST_STEPS = 100;

export const nameOf = (item) => item.item_name ?? item.item ?? item.asked;

export const factsOf = (item) =>
  [item.maker, item.style, item.abv != null && `${item.abv}%`, item.year].filter(Boolean).join(" · ");

// A row for each item. `parts` gives its further `lines`, and the `ends` that stand beside it.
export function itemRows(items, parts) {
  const look = (item) => `${nameOf(item)}\n${factsOf(item)}`;
  const ids = new Map();
  for (const item of items) ids.set(look(item), (ids.get(look(item)) ?? new Set()).add(item.item));
  return items.map((item) => {
    const { lines = [], ends } = parts(item);
    const isKnown = item.item != null;
    const hasTwin = isKnown && ids.get(look(item)).size > 1;
    const facts = [factsOf(item), hasTwin && `id ${item.item}`].filter(Boolean).join(" · ");
    const described = [element("b", { dir: "auto" }, nameOf(item)), element("small", {}, facts), ...lines];
    const opens = { name: `open ${keyOf(item)}`, onclick: () => announce("profile", item) };
    return element("li", {}, element(isKnown ? "button" : "div", { className: "item", ...(isKnown && opens) }, ...described), ...ends);
  });
}

export const reason = (text) => text && element("small", { className: "reason" }, text);

export const figure = (value, caption) =>
  value != null && element("span", { className: "figure" }, element("data", {}, points(value)), element("small", {}, caption));

// Every rating that the scale allows, best first. A continuous scale gets round steps.
function steps({ low, high, step }) {
  const tenth = 10 ** Math.floor(Math.log10((high - low) / 10 || 1));
  const unit = step && (high - low) / step <= MOST_STEPS ? step : tenth;
  const count = Math.floor((high - low) / unit + 1e-6) + 1;
  return Array.from({ length: count }, (_, at) => Number((high - at * unit).toFixed(6)));
}

const shownBy = new WeakMap();

export function ratingControl(item) {
  const select = element("select", {
    className: "rate",
    name: `rate ${keyOf(item)}`,
    ariaLabel: `Rate ${nameOf(item)}`,
    onchange: () => rate(item, select.value ? Number(select.value) : null),
  });
  shownBy.set(select, () => {
    const rating = ratingOf(item);
    // A rating from another scale may lie between the steps.
    const shown = rating == null ? "" : Number(rating.toFixed(2));
    const values = [...new Set([...steps(model.scale), shown])].filter((value) => value !== "").sort((a, b) => b - a);
    select.replaceChildren(new Option(rating == null ? "Rate" : "Remove", ""), ...values.map((value) => new Option(value)));
    select.value = shown;
    select.classList.toggle("rated", rating != null);
  });
  shownBy.get(select)();
  return select;
}

on("ratings", () => document.querySelectorAll("select.rate").forEach((select) => shownBy.get(select)()));
