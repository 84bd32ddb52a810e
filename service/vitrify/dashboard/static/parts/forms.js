// Controls, and what happens when they are used.

import { ApiError } from "../api.js";
import { fill, h } from "../dom.js";
import { problem } from "./blocks.js";

export const UNITS = { "": "As stated in it", "mol/L": "mol/L", "g/L": "g/L", "mg/L": "mg/L", "wt%": "wt%" };

export const field = (label, control) => h("label.grow", label, control);
export const submit = (text) => h("button.primary", { type: "submit" }, text);

/** `choices` maps each value to its label. */
export function select(name, choices, chosen) {
  const options = Object.entries(choices).map(([value, label]) =>
    h("option", { value, selected: value === chosen }, label),
  );
  return h("select", { name }, options);
}

/** `act` gets the fields' values. A refusal is shown in `messages`. */
export function form(selector, messages, act, ...content) {
  const onsubmit = (event) => {
    event.preventDefault();
    const values = Object.fromEntries(new FormData(event.target, event.submitter));
    attempt(event.submitter, messages, () => act(values));
  };
  return h(`form${selector}`, { onsubmit }, content);
}

export function action(text, messages, act) {
  const onclick = (event) => attempt(event.currentTarget, messages, act);
  return h("button", { type: "button", onclick }, text);
}

// Not `disabled`, which would drop the keyboard's focus.
async function attempt(button, messages, act) {
  if (button.ariaDisabled) return;
  button.ariaDisabled = "true";
  fill(messages);
  try {
    await act();
  } catch (error) {
    fill(messages, problem(error));
    if (!(error instanceof ApiError)) throw error;
  } finally {
    button.ariaDisabled = null;
  }
}
