// One item's profile, over the page.

import { call } from "./api.js";
import { announce, bar, byId, counted, element, fill, note, on, points, titled, whole } from "./common.js";
import { factsOf, nameOf, ratingControl } from "./items.js";
import { view } from "./view.js";

const dialog = byId("profile");
let shown;

const describe = view(byId("described"), async () => {
  const described = await call(`describe?${new URLSearchParams({ item: shown.item })}`);
  const item = { item: described.item, ...described.facts };
  const findLike = () => {
    dialog.close();
    announce("like", item);
  };
  const { reviews, flavours, praised, faulted, standings } = described;
  fill(byId("described"), [
    note([factsOf(item), counted(described.ratings, "rating")].filter(Boolean).join(" · ")),
    element("p", { className: "actions" }, ratingControl(item), element("button", { className: "primary", onclick: findLike }, "Find others like it")),
    ...titled(`Known for, in ${counted(reviews, "review")}`, "dl", "bars", flavours.map((each) => flavourRow(each, reviews))),
    ...titled("Praised", "ul", "chips", praised.map((each) => opinionChip(each, "lift"))),
    ...titled("Faulted", "ul", "chips", faulted.map((each) => opinionChip(each, "sink"))),
    ...titled("Expected ratings, and their ranks", "dl", "standings", standings.map(standingRow)),
    ...described.notes.map(note),
  ]);
});

const flavourRow = ({ word, mentions, clear }, reviews) =>
  element("div", {}, element("dt", {}, word), bar(mentions / reviews), element("dd", {}, element("b", {}, mentions), !clear && " (unsure)"));

const opinionChip = ({ word, mentions }, className) => element("li", { className }, word, " ", element("b", {}, mentions));

function standingRow({ name, prediction, high, rank, of, style_rank, style_of }) {
  const inStyle = style_of > 1 && element("div", {}, `No. ${whole(style_rank)} of ${whole(style_of)} in its style`);
  return element(
    "div",
    {},
    element("dt", {}, name),
    element("dd", {}, element("b", {}, points(prediction)), ` / ${high}`),
    element("dd", {}, `No. ${whole(rank)} of ${whole(of)}`, inStyle),
  );
}

on("profile", (item) => {
  shown = item;
  byId("profile-name").textContent = nameOf(item);
  fill(byId("described"), []);
  dialog.showModal();
  describe();
});
on("model", () => dialog.close());
byId("close-profile").onclick = () => dialog.close();
dialog.onclick = (event) => event.target === dialog && dialog.close();
