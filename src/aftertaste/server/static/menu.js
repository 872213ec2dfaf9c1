// A pasted menu, in the order that suits the person.

import { call, model } from "./api.js";
import { afterTyping, byId, element, fill, note, on, titled } from "./common.js";
import { figure, itemRows, ratingControl, reason } from "./items.js";
import { person } from "./ratings.js";
import { view } from "./view.js";

const rank = view(byId("ranked"), async () => {
  // A phone may drop the tab while its owner copies the next lines.
  sessionStorage.setItem("menu", byId("menu-lines").value);
  const candidates = byId("menu-lines").value.split("\n").filter((line) => /[\p{L}\p{N}]/u.test(line));
  if (!candidates.length) return fill(byId("ranked"), []);
  const find = (model.flavours.length && byId("mood").value.trim()) || undefined;
  const { items, notes } = await call("recommend", { ...person(), candidates, find });
  const isPlaced = (row) => isKnown(row) || row.your_rating != null;
  const isPersonal = !items[0].flag?.includes("new user");
  fill(byId("ranked"), [
    ...notes.map(note),
    ...titled(isPersonal ? "Best for you first" : "Best first, for anyone", "ol", "items", rows(items.filter(isPlaced))),
    ...titled("Unknown or not sure", "ul", "items", rows(items.filter((row) => !isPlaced(row)))),
  ]);
});

const isKnown = (row) => row.confidence != null;

function rows(lines) {
  // A line that the model lacks is rated under its own words, so that it is known next time.
  const items = lines.map((row) => (isKnown(row) ? row : { ...row, item: null, item_name: row.asked }));
  return itemRows(items, (row) => {
    const typed = isKnown(row) && row.asked !== row.item_name && element("small", { className: "asked" }, `“${row.asked}”`);
    const score = row.your_rating == null ? figure(row.prediction, isKnown(row) ? "predicted" : "a guess") : figure(row.your_rating, "yours");
    const control = !isKnown(row) && row.your_rating == null && ratingControl({ item_name: row.asked });
    return { lines: [typed, reason(row.reason)], ends: [score, control] };
  });
}

byId("menu-lines").value = sessionStorage.getItem("menu") ?? "";
afterTyping(byId("menu-lines"), rank);
afterTyping(byId("mood"), rank);
on("ready", () => model.recommends && rank());
on("ratings", rank);
