import { get, path, query } from "../api.js";
import { fill, h, refill } from "../dom.js";
import * as format from "../format.js";
import { badge, heading, link, pager, table } from "../parts/blocks.js";
import { field, form, select, submit } from "../parts/forms.js";

const PAGE = 25;
const FORMULATION_ID = /^f_[0-9a-f]{17,31}$/;
const STATUSES = { "": "Any", optimal: "Recipe", infeasible: "No recipe", invalid: "Invalid", failed: "Failed" };
const PURPOSES = { "": "Any", live: "Live", planning: "Planning" };
const COLUMNS = {
  Time: (line) => link(path`history/${line.id}`, format.moment(line.created_at)),
  Feed: (line) => line.feed_id,
  Outcome: (line) => badge(line.status),
  "#Loading (wt%)": (line) => format.wt(line.waste_loading),
  Purpose: (line) => line.purpose,
  Engine: (line) => line.engine,
  Plant: (line) => [`${line.plant} v${line.plant_version} `, line.simulated && badge("simulated")],
};

export async function history(root, view) {
  const { cursor, ...filters } = Object.fromEntries(view.parameters);
  const [messages, results] = [h(".stack"), h(".card")];
  const search = (values) => {
    const text = values.text.trim();
    location.hash = FORMULATION_ID.test(text) ? `#/history/${text}` : `#/history${query({ ...values, text })}`;
  };
  const day = (name) => h("input", { name, type: "date", value: filters[name], max: "9999-12-30" });
  const plants = Object.fromEntries([["", "Any"], ...view.plants.map(({ name }) => [name, name])]);
  fill(root, heading("History"), form(
    ".row.fields",
    messages,
    search,
    field("Part of a feed's id, or an f_ id", h("input", { name: "text", type: "search", value: filters.text })),
    view.plants.length > 1 && field("Plant", select("plant", plants, filters.plant)),
    field("Outcome", select("status", STATUSES, filters.status)),
    field("Purpose", select("purpose", PURPOSES, filters.purpose)),
    field("From", day("from")),
    field("To", day("to")),
    submit("Search"),
  ), messages, results);
  const { text, from, to, plant, status, purpose } = filters;
  const asked = { feed_id_contains: text, since: midnight(from, 0), until: midnight(to, 1), plant, status, purpose };
  await view.watch(10_000, async () => {
    const page = await fullPage(asked, cursor);
    const none = view.parameters.size ? "Nothing matches this search." : "Nothing has been formulated yet.";
    refill(results, table(COLUMNS, page.formulations, none), pager("history", filters, cursor, page));
    return !cursor && !text;
  });
}

/** A search for text goes through a long history in several requests. */
async function fullPage(asked, cursor) {
  const formulations = [];
  do {
    const part = await get("formulations", { ...asked, cursor, limit: PAGE - formulations.length });
    formulations.push(...part.formulations);
    cursor = part.next_cursor;
  } while (cursor && formulations.length < PAGE);
  return { formulations, next_cursor: cursor };
}

/** The start of a local day, or of the day after it. */
function midnight(day, daysLater) {
  const time = new Date(`${day}T00:00`);
  time.setDate(time.getDate() + daysLater);
  return time.toJSON();
}
