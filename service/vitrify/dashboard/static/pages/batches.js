import { get, path, post, query } from "../api.js";
import { fill, h, refill } from "../dom.js";
import * as format from "../format.js";
import { badge, card, heading, link, pager, table } from "../parts/blocks.js";
import { field, form, select, submit, UNITS } from "../parts/forms.js";

const COLUMNS = {
  Uploaded: (batch) => link(path`batches/${batch.id}`, format.moment(batch.created_at)),
  File: (batch) => batch.request.file_name,
  By: (batch) => batch.created_by,
  Plant: (batch) => [`${batch.plant} `, batch.simulated && badge("simulated")],
  State: (batch) => badge(batch.state),
  Progress: progressBar,
  "#Feeds": (batch) => format.count(batch.request.feeds),
  "#Overall loading (wt%)": (batch) => format.wt(batch.summary.waste_loading?.overall),
};

export function progressBar({ progress, request }) {
  return h("progress", { value: progress.done, max: request.feeds, "aria-label": "Feeds done" });
}

export async function batches(root, view) {
  const [messages, list] = [h(".stack"), h(".card")];
  const cursor = view.parameters.get("cursor");
  const upload = async ({ file, unit }) => {
    const body = new FormData();
    body.set("file", file);
    fill(messages, h("p.muted", "Uploading and checking the file…"));
    const batch = await post(`batches${query({ unit, plant: view.plant.name })}`, body);
    if (view.isOpen) location.hash = path`#/batches/${batch.id}`;
  };
  const file = h("input", { name: "file", type: "file", required: true });
  fill(
    root,
    heading("Batches"),
    view.plant && view.may("plan") && card(
      `Formulate a file of feeds for ${view.plant.name}`,
      "CSV, TSV, xlsx, JSON or JSON Lines, with a row for each feed",
      form(".row.fields", messages, upload, field("File", file), h("label", "Unit of the file", select("unit", UNITS)), submit("Upload")),
      messages,
    ),
    list,
  );
  await view.watch(2000, async () => {
    const page = await get("batches", { cursor, limit: 15 });
    refill(list, table(COLUMNS, page.batches, "No batches yet."), pager("batches", {}, cursor, page));
  });
}
