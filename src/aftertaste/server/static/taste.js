// The person's ratings, their export, and what these say of their taste.

import { call, model } from "./api.js";
import { byId, counted, element, fill, note, on, points, titled, whole } from "./common.js";
import { itemRows, nameOf, ratingControl } from "./items.js";
import { addRatings, allRatings, forgetRatings, hasOwnRatings, person } from "./ratings.js";
import { view } from "./view.js";

// In Base64, this fills the 8 MB that a request may hold.
const LARGEST_EXPORT = 6 * 2 ** 20 - 100;
const FIRST_SHOWN = 5;
const MORE_SHOWN = 100;
let shown = FIRST_SHOWN;
let file;

const describe = view(byId("preferences"), async () => {
  const asked = person();
  if (!Object.keys(asked).length) return fill(byId("preferences"), []);
  const taste = await call("taste", asked);
  const crowd = taste.crowd_mean == null ? "" : ` The crowd would give the same items ${points(taste.crowd_mean)}.`;
  const group = (title, preferences) => titled(title, "ul", "traits", preferences.map(preferenceRow));
  fill(byId("preferences"), [
    element("p", {}, `${counted(taste.ratings, "rating")}, with a mean of ${points(taste.mean)}.${crowd}`),
    ...group("You like", taste.likes),
    ...group("You dislike", taste.dislikes),
    ...group("You like more than the crowd does", taste.above_crowd),
    ...group("You like less than the crowd does", taste.below_crowd),
    ...taste.notes.map(note),
  ]);
});

function preferenceRow({ kind, name, items, mean, others, crowd, crowd_others }) {
  const theirs = crowd != null && `; the crowd, ${points(crowd)} and ${points(crowd_others)}`;
  const evidence = `${kind} · you give ${counted(items, "item")} ${points(mean)} and the rest ${points(others)}`;
  return element("li", {}, element("b", {}, name), " ", element("small", {}, evidence, theirs));
}

const inBase64 = (chosen) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",")[1] ?? "");
    reader.onerror = () => reject(new Error(`${chosen.name} cannot be read.`));
    reader.readAsDataURL(chosen);
  });

const importFile = view(byId("imported"), async () => {
  const chosen = file;
  if (chosen.size > LARGEST_EXPORT) throw new Error(`${chosen.name} is over 6 MB. Zip it, or export it as CSV.`);
  fill(byId("imported"), [note(`Reading ${chosen.name}…`)]);
  const { items, notes } = await call("matches", { export: await inBase64(chosen) });
  addRatings(items);
  const known = items.filter((row) => row.item != null).length;
  fill(byId("imported"), [`The model knows ${whole(known)} of your ${counted(items.length, "item")}.`, ...notes].map(note));
});

function take(chosen) {
  if (!chosen || !model.recommends) return;
  file = chosen;
  location.hash = "taste";
  byId("export").value = "";
  byId("drop").scrollIntoView({ block: "nearest" });
  importFile();
}

function matchLine({ item, item_name, asked, flag, rating }) {
  const match = item == null ? (flag === "ambiguous" ? "Several items fit" : "Not in the model") : asked && !asked.startsWith(item_name ?? item) && `“${asked}”`;
  const text = [match, rating == null && "Tried, not rated"].filter(Boolean).join(" · ");
  return text && element("small", { className: "asked" }, text);
}

function showRatings() {
  const rows = allRatings().filter(nameOf).reverse();
  byId("rated-title").textContent = rows.length ? `Your ratings (${whole(rows.length)})` : "You have rated nothing yet.";
  fill(byId("rated"), itemRows(rows.slice(0, shown), (row) => ({ lines: [matchLine(row)], ends: [ratingControl(row)] })));
  byId("more-rated").hidden = rows.length <= shown;
  byId("forget").hidden = !hasOwnRatings();
}

function update() {
  showRatings();
  describe();
}

byId("export").onchange = () => take(byId("export").files[0]);
for (const name of ["dragover", "drop"]) {
  document.addEventListener(name, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    if (name === "drop") take(event.dataTransfer.files[0]);
  });
}
byId("more-rated").onclick = () => {
  shown += MORE_SHOWN;
  showRatings();
};
byId("forget").onclick = () => {
  if (!confirm("Remove all the ratings that this browser keeps?")) return;
  fill(byId("imported"), []);
  forgetRatings();
};
on("ready", () => model.recommends && update());
on("ratings", update);
