import { byId, call, following } from "./common.js";
import { startReading } from "./reading.js";
import { startRecommending } from "./recommending.js";

following(async () => {
  const health = await call("health");
  const reads = health.evidence.includes("text");
  byId("model").textContent = `${health.model} · learned from ${health.rows.toLocaleString("en")} reviews`;
  byId("synthetic").hidden = !health.synthetic;
  byId("unable").textContent = [
    reads ? "" : "This model did not learn from text, so it cannot rate a written review.",
    health.recommends ? "" : "This model did not learn who likes what, so it cannot recommend.",
  ].join(" ");
  if (reads) startReading(health.scale);
  if (health.recommends) startRecommending(health.scale);
})();
