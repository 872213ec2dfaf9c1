import { PassingError } from "./api.js";
import { announce, element, on } from "./common.js";

// Gives a function that runs `work`, which fills `answer`. One run goes at a time, and the last
// sees the newest input. A failure hides the answer and stands in its place.
export function view(answer, work) {
  const problem = element("p", { className: "caution problem", role: "alert", hidden: true });
  answer.before(problem);
  let running = false;
  let stale = false;
  let failure;

  async function update() {
    stale = true;
    if (running) return;
    running = true;
    answer.ariaBusy = "true";
    while (stale) {
      stale = false;
      failure = await work().then(() => undefined, (error) => error);
      Object.assign(problem, { textContent: failure?.message ?? "", hidden: !failure });
      answer.hidden = Boolean(failure);
      if (failure) announce("failure");
    }
    answer.ariaBusy = "false";
    running = false;
  }

  on("retry", () => failure instanceof PassingError && update());
  on("model", () => (answer.hidden = true));
  return update;
}
