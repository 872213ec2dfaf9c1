// Follows the served model, and on a phone shows one section at a time.
//
// The parts of the page speak through events: "model" when another is taken up, then "ready";
// "ratings" when those change; "profile" and "like" with an item; "failure" and "retry".

import { call, model } from "./api.js";
import { announce, byId, counted, on } from "./common.js";
import "./finding.js";
import "./lookup.js";
import "./menu.js";
import "./profile.js";
import { loadRatings } from "./ratings.js";
import "./reading.js";
import "./taste.js";

const CHECK_MS = 3000;
const tabs = [...document.querySelectorAll("nav a")];

async function takeUp(health) {
  if (health.recommends) await loadRatings(health);
  Object.assign(model, health, { reads: health.evidence.includes("text") });
  announce("model");
  byId("model").textContent = `${model.model} · ${counted(model.rows, "review")}`;
  byId("synthetic").hidden = !model.synthetic;
  byId("unable").textContent = [
    model.reads ? "" : "This model did not learn from text, so it cannot rate a written review.",
    model.recommends ? "" : "This model did not learn who likes what, so it cannot recommend.",
  ].join(" ");
  const has = { ...model, flavours: model.flavours.length > 0 };
  for (const part of document.querySelectorAll("[data-needs]")) part.hidden = !has[part.dataset.needs];
  showTab();
  announce("ready");
}

let checking;

// Gives whether the server answered.
function check() {
  checking ??= (async () => {
    try {
      const health = await call("health", undefined, null);
      if (health.version !== model.version) await takeUp(health);
      byId("problem").hidden = true;
    } catch (error) {
      Object.assign(byId("problem"), { textContent: error.message, hidden: false });
    }
    checking = undefined;
    return byId("problem").hidden;
  })();
  return checking;
}

function showTab() {
  const offered = tabs.filter((tab) => !tab.hidden);
  const named = (hash) => offered.find((tab) => tab.hash === hash);
  // A model of one person's ratings has nothing new to suggest of its own.
  const current = named(location.hash) ?? named(model.sole_user == null ? "#find" : "#menu") ?? offered[0];
  for (const tab of tabs) {
    tab.ariaCurrent = tab === current ? "page" : null;
    byId(tab.dataset.section).classList.toggle("current", tab === current);
  }
  document.querySelector("nav").hidden = offered.length < 2;
}

on("failure", check);
addEventListener("hashchange", showTab);
for (const tab of tabs) tab.onclick = () => scrollTo(0, 0);
setInterval(async () => !document.hidden && (await check()) && announce("retry"), CHECK_MS);
check();
