// Text reaches the page only as text nodes, never as markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child || child === 0));
  return made;
}

// A control that is replaced by one of the same name keeps the focus.
export function fill(parent, children) {
  const focused = parent.contains(document.activeElement) && document.activeElement.name;
  parent.replaceChildren(...children.filter(Boolean));
  if (focused) parent.querySelector(`[name="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
}

export const note = (text) => element("p", { className: "note" }, text);

export const titled = (title, tag, className, rows) =>
  rows.length ? [element("h3", {}, title), element(tag, { className }, ...rows)] : [];

export function bar(share) {
  const filled = element("i");
  filled.style.width = `${100 * share}%`;
  return element("dd", { className: "bar" }, filled);
}

export const points = (value) => value.toFixed(Math.abs(value) >= 20 ? 1 : 2);

export const signed = (value) => (value < 0 ? "−" : "+") + Math.abs(value).toFixed(2);

export const whole = (count) => count.toLocaleString("en");

export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

export const announce = (name, detail) => document.dispatchEvent(new CustomEvent(name, { detail }));

export const on = (name, listener) => document.addEventListener(name, (event) => listener(event.detail));

// Half a word is no flavour, and half a line no item.
export function afterTyping(input, listener) {
  let timer;
  input.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(listener, 400);
  });
}
