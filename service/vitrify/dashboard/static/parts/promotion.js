// Changing the champion. Each request names the champion that the user saw, so none acts twice.

import { path, post } from "../api.js";
import { fill, h } from "../dom.js";
import * as format from "../format.js";
import { card, notice } from "./blocks.js";
import { field, form, submit } from "./forms.js";

const reasonField = () => field("Reason, kept in the history", h("input", { name: "reason", required: true }));

export function promotion(view, { name, version }, replacing) {
  const [messages, overriding] = [h(".stack"), h("span")];
  const promote = async ({ reason, override }) => {
    fill(messages, h("p.muted", "The gate is checking this version…"));
    try {
      await post(path`models/${name}/promote`, { version, replacing, reason, override: Boolean(override) });
    } catch (error) {
      const { objections, can_override } = error.problem ?? {};
      if (!objections?.length) throw error;
      const points = objections.map(({ check, detail }) => `${format.words(check)}: ${detail}`);
      const remedy = can_override ? "An admin may override it." : "This cannot be overridden.";
      fill(messages, notice("bad", "The gate objects.", remedy, points));
      fill(overriding, can_override && view.may("override") && h("button", { name: "override", value: "yes" }, "Promote over these objections"));
      return;
    }
    showChampion(name);
  };
  const controls = form(".row.fields", messages, promote, reasonField(), submit(`Promote v${version}`), overriding);
  return card("Promote", "if the gate has no objection, every plant that uses this model moves at once", controls, messages);
}

export function rollback({ name, version }) {
  const messages = h(".stack");
  const rollBack = async ({ reason }) => {
    await post(path`models/${name}/rollback`, { reason, replacing: version });
    showChampion(name);
  };
  const controls = form(".row.fields", messages, rollBack, reasonField(), h("button", "Roll back"));
  return card("Roll back", "undoes the last promotion that still stands", controls, messages);
}

function showChampion(name) {
  const address = path`#/models/${name}`;
  if (location.hash === address) dispatchEvent(new Event("hashchange"));
  else location.hash = address;
}
