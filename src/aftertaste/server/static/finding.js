// What to try next: for the person, by flavour, or like one item.

import { call, model } from "./api.js";
import { afterTyping, byId, element, fill, note, on } from "./common.js";
import { figure, itemRows, nameOf, reason } from "./items.js";
import { person } from "./ratings.js";
import { view } from "./view.js";

const SHOWN = 8;
const FLAVOURS_SHOWN = 12;
const NOT_PERSONAL = "This list is not personal. Rate a few items that the model knows, or add your export.";
let like;

const recommend = view(byId("suggestions"), async () => {
  const find = (model.flavours.length && byId("flavours").value.trim()) || undefined;
  const asked = { ...person(), find, like: like?.item, n: SHOWN, rank_by: byId("rank-by").value };
  const { items, notes } = await call("recommend", asked);
  const isPersonal = !items[0]?.flag?.includes("new user");
  byId("audience").textContent = isPersonal ? "For you" : "For anyone";
  fill(byId("recommended"), itemRows(items, (item) => ({ lines: [reason(item.reason)], ends: [figure(item.prediction, "predicted")] })));
  const advice = items.length ? !isPersonal && NOT_PERSONAL : whyEmpty(asked);
  fill(byId("suggestion-notes"), [...notes, advice].filter(Boolean).map(note));
});

function whyEmpty({ find, like }) {
  if (model.sole_user != null) return "This model knows only what you have had. Paste a menu to rank something new.";
  return find || like ? "Nothing that you have not had fits that." : "You have had everything that this model knows.";
}

const wishes = () => byId("flavours").value.split(",").map((wish) => wish.trim()).filter(Boolean);

// Each press moves on: wanted, unwanted, neither.
function flavourChip(word) {
  const state = wishes().includes(word) ? word : wishes().includes(`not ${word}`) ? `not ${word}` : "";
  const onclick = () => {
    const next = state ? state === word && `not ${word}` : word;
    byId("flavours").value = [...wishes().filter((wish) => wish !== state), next].filter(Boolean).join(", ");
    showWishes();
    recommend();
  };
  const className = state.startsWith("not ") ? "unwanted" : "";
  return element("button", { name: word, className, ariaPressed: String(Boolean(state)), onclick }, state || word);
}

function showWishes() {
  const likeChip = like && element("button", { id: "like", ariaPressed: "true", title: "Remove", onclick: () => setLike() }, `like ${nameOf(like)} ×`);
  fill(byId("wishes"), [likeChip, ...model.flavours.slice(0, FLAVOURS_SHOWN).map(flavourChip)]);
  byId("flavours").placeholder = like ? "But with… more coffee, less sweet" : "Flavours: smoky, chocolate, not too sweet";
}

function setLike(item) {
  like = item;
  showWishes();
  recommend();
}

on("like", (item) => {
  byId("flavours").value = "";
  setLike(item);
  location.hash = "find";
  byId("finding").scrollIntoView();
});
on("ready", () => model.recommends && setLike());
on("ratings", recommend);
byId("rank-by").addEventListener("change", recommend);
byId("flavours").addEventListener("input", showWishes);
afterTyping(byId("flavours"), recommend);
