// The only way that pages make elements. A string always becomes a text node, never markup.

/** `h("a.muted", { href }, "text")`. Attributes are optional; `onclick` and the like listen. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes.filter(Boolean));
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.assign(element.style, value);
    else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  element.append(...nodes(children));
  return element;
}

export function fill(element, ...children) {
  element.replaceChildren(...nodes(children));
}

/** As `fill`, for a live view: what has not changed stays, and so does the keyboard's place. */
export function refill(element, ...children) {
  const fresh = element.cloneNode();
  fill(fresh, children);
  if (fresh.isEqualNode(element)) return;
  const controls = () => [...element.querySelectorAll("a, button")];
  const focused = controls().find((control) => control === document.activeElement);
  fill(element, [...fresh.childNodes]);
  if (focused) controls().find((control) => control.isEqualNode(focused))?.focus();
}

function nodes(children) {
  return children.flat(Infinity).filter((child) => child != null && child !== false);
}
