// Text reaches the page only as text nodes, never as markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child || child === 0));
  return made;
}

export const points = (value) => value.toFixed(Math.abs(value) >= 20 ? 1 : 2);

export const signed = (value) => (value < 0 ? "−" : "+") + Math.abs(value).toFixed(2);

export async function send(path, body) {
  const token = sessionStorage.getItem("token");
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const posted = { method: "POST", body, headers: { ...headers, "Content-Type": "application/json" } };
  const response = await fetch(path, body === undefined ? { headers } : posted);
  if (response.status !== 401) return response;
  await askForToken(Boolean(token));
  return send(path, body);
}

export async function call(path, request) {
  const response = await send(path, request && JSON.stringify(request));
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

function askForToken(wasWrong) {
  const input = element("input", { id: "token", type: "password", required: true, pattern: "[!-~]+" });
  const label = wasWrong ? "That token was refused. Try again." : "This server needs its token.";
  const form = element(
    "form",
    { className: "card token" },
    element("label", { htmlFor: "token" }, label),
    input,
    element("button", { className: "primary" }, "Continue"),
  );
  document.querySelector("form.token")?.remove();
  document.querySelector("main").prepend(form);
  input.focus();
  return new Promise((resolve) => {
    form.onsubmit = (event) => {
      event.preventDefault();
      sessionStorage.setItem("token", input.value);
      form.remove();
      resolve();
    };
  });
}

// Keeps one request in flight, and always ends on the newest input.
export function following(work) {
  let running = false;
  let stale = false;
  return async () => {
    stale = true;
    if (running) return;
    running = true;
    while (stale) {
      stale = false;
      try {
        await work();
        byId("problem").hidden = true;
      } catch (error) {
        const text = error instanceof TypeError ? "The server does not answer." : error.message;
        Object.assign(byId("problem"), { textContent: text, hidden: false });
      }
    }
    running = false;
  };
}
