// What pages are built from.

import { query } from "../api.js";
import { h } from "../dom.js";
import * as format from "../format.js";

const STATES = {
  optimal: ["recipe", "good"],
  infeasible: ["no recipe", "warn"],
  invalid: ["invalid", "bad"],
  failed: ["failed", "bad"],
  succeeded: ["done", "good"],
  cancelled: ["cancelled", "warn"],
  simulated: ["simulated", "warn"],
  champion: ["champion", "good"],
};

export function heading(title, ...beside) {
  return h(".row.spread", h("h1", title), h(".row", beside));
}

export function card(title, note, ...content) {
  return h("section.card", h("header", h("h2", title), note && h("span.muted", note)), content);
}

export function tile(label, figure, unit, note, tone = "") {
  const value = h(`dd.figure.${tone}`, figure, unit && h("small", unit));
  return h("dl.tile", h("dt", label), value, h("dd.muted", note));
}

export function badge(state) {
  const [text, tone] = STATES[state] ?? [format.words(state), "muted"];
  return h(`span.badge.${tone}`, text);
}

export const empty = (...content) => h("p.empty", h("span", content));
export const link = (route, text) => h("a", { href: `#/${route}` }, text);

export function notice(tone, title, text, points = []) {
  const list = points.length > 0 && h("ul", points.map((point) => h("li", point)));
  const role = tone === "bad" && "alert";
  return h(`.notice.${tone}`, { role }, h("strong", title), " ", h("span", text), list);
}

export function simulated(isSimulated) {
  const text = "These figures rest on models trained on simulated data. Do not make glass from them.";
  return isSimulated && notice("warn", "Simulated models.", text);
}

export function problem(error) {
  const { title = "Not done", errors = [] } = error.problem ?? {};
  const causes = errors.map(({ field, cause }) => (field ? `${field}: ${cause}` : cause));
  return causes.length > 1
    ? notice("bad", `${title}:`, "", causes)
    : notice("bad", `${title}:`, error.message);
}

/** `columns` maps each heading to a function of the row. A heading that starts with `#` holds numbers. */
export function table(columns, rows, whenEmpty) {
  if (!rows.length) return empty(whenEmpty);
  const line = (tag, contentOf) =>
    h("tr", Object.entries(columns).map(([title, cell]) =>
      h(title.startsWith("#") ? `${tag}.number` : tag, contentOf(title.replace(/^#/, ""), cell)),
    ));
  const body = rows.map((row) => line("td", (_, cell) => cell(row) ?? "–"));
  return h(".scroll", h("table", h("thead", line("th", (title) => title)), h("tbody", body)));
}

/** `entries` are pairs of a label and a value. `whole` fills the track. */
export function bars(entries, whole, describe, whenEmpty, tone = "") {
  if (!entries.length) return empty(whenEmpty);
  return h(".bars", entries.map(([label, value]) => [
    h("span", label),
    h(".track", h(`.fill.${value < 0 ? "warn" : tone}`, { style: { width: `${(100 * Math.abs(value)) / whole}%` } })),
    h("span.value", describe(value)),
  ]));
}

/** The commonest limits, each with its share of `total` outcomes. */
export function limitBars(counts, total, whenEmpty, tone) {
  const entries = Object.entries(counts).map(([name, times]) => [format.limit(name), times / total]);
  return bars(entries.slice(0, 8), 1, (share) => `${format.count(100 * share)}%`, whenEmpty, tone);
}

export function pager(section, filters, cursor, { next_cursor }) {
  const newest = cursor && link(section + query(filters), "← Newest");
  const older = next_cursor && link(section + query({ ...filters, cursor: next_cursor }), "Older →");
  return (newest || older) && h(".row.spread", h("span", newest), older);
}
