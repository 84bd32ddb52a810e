import { download, get, path, post, query } from "../api.js";
import { fill, h, refill } from "../dom.js";
import * as format from "../format.js";
import { fileNotes } from "../parts/answer.js";
import { badge, bars, card, heading, limitBars, notice, simulated, tile } from "../parts/blocks.js";
import { chart, colour } from "../parts/chart.js";
import { action } from "../parts/forms.js";
import { progressBar } from "./batches.js";

const FORMATS = { csv: "CSV", xlsx: "Excel", jsonl: "JSON Lines" };
const MOST_BARS = 50;

export async function batch(root, view, id) {
  const [top, buttons, messages, figures, lists] = [h(".stack"), h(".row"), h(".stack"), h(".stack"), h(".columns.three")];
  const histogram = chart(view, "How many feeds reach each waste loading");
  await view.watch(1000, async () => {
    const own = await get(path`batches/${id}`);
    const { summary, request } = own;
    const isUnfinished = ["queued", "running"].includes(own.state);
    const facts = `${format.moment(own.created_at)} · ${own.created_by} · ${own.plant} v${own.plant_version}`;
    refill(
      top,
      heading(request.file_name ?? own.id, h("span.muted", facts), badge(own.state)),
      simulated(own.simulated),
      own.error && notice("bad", "The batch failed:", own.error),
      fileNotes(request.notes),
    );
    refill(buttons, downloads(own, messages), isUnfinished && view.may("plan") &&
      action("Cancel the batch", messages, () => post(path`batches/${id}/cancel`)));
    refill(figures, isUnfinished && progressBar(own), h(".tiles", headline(own)));
    refill(lists, details(summary));
    drawHistogram(histogram, summary.waste_loading);
    return isUnfinished;
  });
  fill(root, top, buttons, messages, figures, card("Waste loading", null, histogram.element), lists);
}

function downloads({ id, state, progress }, messages) {
  const partial = state !== "succeeded";
  return progress.done > 0 && Object.entries(FORMATS).map(([suffix, name]) =>
    action(`Download ${name}${partial ? " (rows done)" : ""}`, messages, () =>
      download(path`batches/${id}/results` + query({ format: suffix, partial }), `${id}.${suffix}`)),
  );
}

function headline({ state, progress, request, summary }) {
  const { optimal = 0, infeasible = 0, invalid = 0, failed = 0 } = summary.statuses;
  const loading = summary.waste_loading;
  const timeLeft = state === "running" && progress.time_left_s != null ? `, about ${format.duration(progress.time_left_s)} left` : "";
  const tonnes = (kg) => format.tenths(kg / 1000);
  const lacking = infeasible + invalid + failed;
  return [
    tile("Feeds done", format.count(progress.done), null, `of ${format.count(request.feeds)}${timeLeft}`),
    tile("Recipes", format.count(optimal), null, "each one checked"),
    tile("No recipe", format.count(lacking), null,
      `${format.count(infeasible)} infeasible, ${format.count(invalid)} invalid, ${format.count(failed)} failed`, lacking ? "warn" : ""),
    tile("Overall loading", format.wt(loading?.overall), loading?.overall != null && "wt%", "all the waste over all the glass"),
    tile("Mean of the feeds", format.wt(loading?.mean), loading && "wt%", loading && `90% from ${format.wt(loading.p05)} to ${format.wt(loading.p95)}`),
    tile("Glass", tonnes(summary.glass_mass_kg), "t", `${tonnes(summary.feed_oxide_kg)} t of waste oxides`),
  ];
}

function details({ statuses, binding, conflicts, additions_kg }) {
  const used = Object.entries(additions_kg)
    .filter(([, kg]) => kg > 0)
    .sort((first, second) => second[1] - first[1])
    .map(([chemical, kg]) => [format.words(chemical), kg]);
  return [
    card("Limits that bind", "share of recipes", limitBars(binding, statuses.optimal, "No recipes.")),
    card("Limits in the way", "share of infeasible feeds", limitBars(conflicts, statuses.infeasible, "No infeasible feeds.", "warn")),
    card("Chemicals", "kg in all", bars(used, used[0]?.[1], format.count, "No recipes.")),
  ];
}

/** The service counts in bins of 0.1 wt%, which are joined here into round, wider ones. */
function drawHistogram(plot, spread) {
  if (!spread) return plot.clear("No recipes to plot.");
  const span = 1000 * (spread.maximum - spread.minimum);
  const joined = [1, 2, 5, 10, 20].find((bins) => span / bins <= MOST_BARS);
  const counts = new Map();
  for (const [edge, feeds] of spread.histogram) {
    const bar = Math.floor(Math.round(1000 * edge) / joined);
    counts.set(bar, (counts.get(bar) ?? 0) + feeds);
  }
  const first = Math.min(...counts.keys());
  const edge = (bar) => ((first + bar) * joined) / 10;
  const data = Array.from({ length: Math.max(...counts.keys()) - first + 1 }, (_, bar) => [
    (edge(bar) + edge(bar + 1)) / 2, counts.get(first + bar) ?? 0, bar,
  ]);
  return plot.draw({
    x: { name: "waste loading (wt%)", scale: true },
    y: { name: "feeds", minInterval: 1 },
    series: [{ type: "bar", data, color: colour("accent"), barCategoryGap: "12%", barMaxWidth: 80 }],
    tip: ([, feeds, bar]) => [format.plural(feeds, "feed"), `${edge(bar)} to ${edge(bar + 1)} wt%`],
  });
}
