import { ApiError, get, path, post } from "../api.js";
import { fill, h } from "../dom.js";
import { answer, fileNotes } from "../parts/answer.js";
import { empty, heading, link, notice, simulated } from "../parts/blocks.js";
import { field, form, select, submit, UNITS } from "../parts/forms.js";
import { tradeOffs } from "../parts/trade_offs.js";

const PASTE_HINT = "id\tNa\tAl\tK\tSO4\tCl\nT-1\t5.4\t0.34\t0.1\t0.05\t0.07";

export async function formulate(root, view) {
  if (!view.may("formulate")) return fill(root, empty("This key may not formulate."));
  const plant = view.plant.name;
  const { definition } = await view.load(() => get(path`plants/${plant}`));
  const feeds = definition.reference_feeds;
  const text = h("textarea", { name: "text", rows: 14, required: true, spellcheck: "false", placeholder: PASTE_HINT });
  const names = feeds.map((feed, index) => [index, feed.id ?? `Feed ${index + 1}`]);
  const reference = select("reference", Object.fromEntries([...names, ["", "Paste your own"]]));
  const unit = select("unit", UNITS);
  const showReference = () => {
    text.value = feeds[reference.value] ? JSON.stringify(stated(feeds[reference.value]), null, 2) : "";
    unit.value = "";
  };
  reference.addEventListener("change", showReference);
  text.addEventListener("input", () => (reference.value = ""));
  showReference();
  const number = (name, placeholder) => h("input", { name, placeholder, type: "number", min: 0, max: 100, step: "any" });
  const warning = h(".stack", simulated(view.plant.simulated));
  const result = h(".stack", { "aria-live": "polite" }, h(".card", empty("Choose or paste a feed, then press Formulate.")));

  const solve = async (values) => {
    fill(result, h(".card", empty("Formulating…")));
    const read = await post("feeds/read", { text: values.text, unit: values.unit || null, plant });
    if (read.feeds.length > 1) {
      throw new ApiError(422, { title: "Several feeds", detail: "paste one, or upload them as a batch" });
    }
    const request = { plant, ...read.options, feed: read.feeds[0] };
    for (const name of ["confidence", "min_chance", "min_waste_loading"]) {
      if (values[name]) request[name] = Number(`${values[name]}e-2`);
    }
    const found = await post("optimize", request).catch((error) => {
      if (error.problem?.conflict) return error.problem;
      throw error;
    });
    fill(warning, simulated(found.simulated));
    fill(
      result,
      fileNotes(read.notes),
      answer(found),
      found.additions && view.may("plan") && tradeOffs(view, request, definition),
      h("p", link(path`history/${found.id}`, "Explanation, glass and steps →")),
    );
  };

  fill(root, heading("Formulate", h("span.muted", `${plant} v${view.plant.version}`)), warning, h(
    ".columns.side",
    form(
      ".card",
      result,
      solve,
      h("label", "Reference feed", reference),
      h("label", "Feed, as JSON or cells of a spreadsheet", text),
      h("label", "Unit of the feed", unit),
      h(
        ".row.fields",
        field("Confidence (%)", number("confidence", +(100 * definition.confidence).toFixed(4))),
        field("Least chance (%)", number("min_chance", +(100 * definition.min_chance).toFixed(4))),
        field("Least loading (wt%)", number("min_waste_loading", +(100 * definition.min_waste_loading).toFixed(4))),
      ),
      submit("Formulate"),
      h("p.muted", `The answer is stored as a ${view.role === "scientist" ? "planning" : "live"} one.`),
    ),
    result,
  ));
}

/** A feed without the fields that say nothing. */
function stated(feed) {
  const saysSomething = (value) => value != null && (typeof value !== "object" || Object.keys(value).length);
  return Object.fromEntries(Object.entries(feed).filter(([, value]) => saysSomething(value)));
}
