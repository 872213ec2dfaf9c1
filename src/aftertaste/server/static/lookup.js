// Looking an item up by name, to rate it or to see its profile.

import { call, model } from "./api.js";
import { byId, element, fill, on } from "./common.js";
import { itemRows, ratingControl } from "./items.js";
import { view } from "./view.js";

const SHOWN = 8;

const search = view(byId("found"), async () => {
  const { items } = await call(`items?${new URLSearchParams({ query: byId("search").value, n: SHOWN })}`);
  const rows = itemRows(items, (item) => ({ ends: [ratingControl(item)] }));
  fill(byId("found"), rows.length ? rows : [element("li", { className: "note" }, "Nothing has that name.")]);
});

byId("search").addEventListener("input", search);
on("ready", () => model.recommends && search());
