// Requests to the server, and the token that they may need.

import { element } from "./common.js";

const PATIENCE_MS = 30_000;

// What /health says of the model that the page shows.
export const model = {};

// Waiting may cure it: the server is out of reach, or has another model now.
export class PassingError extends Error {}

// Gives the response and its text, whatever the status.
export async function send(path, body) {
  const token = sessionStorage.getItem("token");
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const posted = { method: "POST", body, headers: { ...headers, "Content-Type": "application/json" } };
  let response, text;
  try {
    const signal = AbortSignal.timeout(PATIENCE_MS + (body?.length ?? 0) / 10);
    response = await fetch(path, { signal, ...(body === undefined ? { headers } : posted) });
    text = await response.text();
  } catch {
    throw new PassingError("The server does not answer.");
  }
  if (response.status !== 401) return { response, text };
  if (token === sessionStorage.getItem("token")) await askForToken(Boolean(token));
  return send(path, body);
}

// Gives the answer, unless it comes from a model of another version.
export async function call(path, request, version = model.version) {
  const { response, text } = await send(path, request && JSON.stringify(request));
  if (response.status >= 500 || !response.headers.get("Content-Type")?.includes("json")) {
    throw new PassingError(`The server failed, with status ${response.status}.`);
  }
  const answer = JSON.parse(text);
  if (!response.ok) {
    const message = answer.error.replace(`${answer.field}: `, "");
    throw Object.assign(new Error(message), { status: response.status });
  }
  if (version && response.headers.get("Aftertaste-Model") !== version) {
    throw new PassingError("The model is being replaced.");
  }
  return answer;
}

// Every request that is refused meanwhile waits on the same answer.
let asking;

function askForToken(wasWrong) {
  asking ??= new Promise((resolve) => {
    const input = element("input", { id: "token", type: "password", required: true, pattern: "\\s*[!-~]+\\s*" });
    const label = wasWrong ? "That token was refused. Try again." : "This server needs its token.";
    const form = element(
      "form",
      {},
      element("label", { htmlFor: "token" }, label),
      input,
      element("button", { className: "primary" }, "Continue"),
    );
    const dialog = element("dialog", { className: "token" }, form);
    dialog.onclose = () => dialog.isConnected && dialog.showModal();
    form.onsubmit = (event) => {
      event.preventDefault();
      sessionStorage.setItem("token", input.value.trim());
      dialog.remove();
      asking = undefined;
      resolve();
    };
    document.body.append(dialog);
    dialog.showModal();
  });
  return asking;
}
