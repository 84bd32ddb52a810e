import { get, path } from "../api.js";
import { fill, h, refill } from "../dom.js";
import * as format from "../format.js";
import { card, heading, limitBars, simulated, tile } from "../parts/blocks.js";
import { chart, dots, line } from "../parts/chart.js";
import { alarmNotices, driftTable, driftTile } from "../parts/drift.js";
import { quantile, recordTraffic } from "../parts/traffic.js";

export async function overview(root, view) {
  const plant = view.plant.name;
  const [top, tiles, binding, drift] = [h(".stack"), h(".tiles"), h(".stack"), h(".stack")];
  const loading = chart(view, "Waste loading of the latest live formulations, over time");
  const rate = chart(view, "Requests a minute, over time", "short");
  const latency = chart(view, "Latency, over time", "short");
  const loadingNote = h("span");
  await view.watch(3000, async () => {
    const [state, watches] = await Promise.all([get("overview", { plant }), get("drift", { plant })]);
    const { recent } = state;
    const samples = recordTraffic(state.traffic);
    const refused = recent.statuses.infeasible;
    refill(top, heading(plant, h("span.muted", `Updated ${format.clock(Date.now())}`)), simulated(recent.simulated), alarmNotices(state.alarms));
    refill(tiles, headline(state, samples.at(-1)), driftTile(watches));
    refill(binding, limitBars(recent.binding, recent.statuses.optimal, "No recipes yet."));
    refill(drift, driftTable(watches));
    refill(
      loadingNote,
      recent.points.length > 0 && `last ${format.plural(recent.points.length, "live feed")}`,
      refused > 0 && h("span.warn", `, ${refused} with no recipe`),
    );
    drawLoading(loading, recent.points);
    drawTraffic(rate, latency, samples);
  });
  const loadingCard = card("Waste loading", loadingNote, loading.element);
  loadingCard.classList.add("wide");
  root.classList.add("screenful");
  fill(root, top, tiles, h(
    ".columns.three",
    loadingCard,
    card("Limits that bind", "share of these recipes", binding),
    card("Request rate", "while this tab is open", rate.element),
    card("Latency", "while this tab is open", latency.element),
    card("Drift", "melter against models", drift),
  ));
}

function headline({ not_ready, traffic, backlog, recent }, sample) {
  const last = recent.points.findLast((point) => point.waste_loading != null);
  const overall = quantile(0.95, traffic.answered_within_s, traffic.requests);
  const isFull = backlog.requests_waiting > backlog.queue_limit / 2;
  return [
    not_ready
      ? tile("Service", "Not ready", null, not_ready, "bad")
      : tile("Service", "Ready", null, format.plural(backlog.workers, "worker"), "good"),
    tile("Last loading", format.wt(last?.waste_loading), last && "wt%", last ? format.moment(last.created_at) : "no recipe yet"),
    tile(
      "Requests",
      format.count(sample.perMinute),
      "a minute",
      `${format.count(traffic.requests)} so far, ${format.count(traffic.failures)} failed`,
      sample.failures ? "bad" : "",
    ),
    tile(
      "Latency, p95",
      format.count(sample.p95Ms ?? overall),
      overall != null && "ms",
      sample.p95Ms == null ? "since the service started" : "over the last minute",
    ),
    tile(
      "Queue",
      format.count(backlog.requests_waiting),
      "waiting",
      `${format.plural(backlog.jobs_running, "job")} running, ${backlog.jobs_queued} queued`,
      isFull ? "warn" : "",
    ),
  ];
}

function drawLoading(plot, points) {
  const data = points
    .filter((point) => point.waste_loading != null)
    .map((point) => [Date.parse(point.created_at), 100 * point.waste_loading, point.feed_id, point.id]);
  if (!data.length) return plot.clear("Live recipes will appear here as they are made.");
  return plot.draw({
    x: { type: "time", boundaryGap: ["2%", "2%"] },
    y: { name: "wt%", scale: true },
    series: [{ ...dots(null, data, "accent"), encode: { x: 0, y: 1 } }],
    tip: ([time, loading, feed]) => [feed, `${format.wt(loading / 100)} wt%`, format.moment(time)],
    open: ([, , , id]) => path`history/${id}`,
  });
}

function drawTraffic(rate, latency, samples) {
  const now = Date.now();
  const x = { type: "time", min: Math.min(samples[0].time, now - 60_000), max: now, splitNumber: 3 };
  const series = (name, figure, tone) =>
    line(name, samples.map((sample) => [sample.time, sample[figure] ?? null]), tone, { symbolSize: 3 });
  const tip = (unit) => ([time, value]) => [`${format.count(value)} ${unit}`, format.clock(time)];
  if (samples.length < 2) rate.clear("Measuring…");
  else {
    const y = { name: "a minute", minInterval: 1, splitNumber: 2 };
    rate.draw({ x, y, series: [series(null, "perMinute", "accent")], tip: tip("a minute") });
  }
  if (samples.every((sample) => sample.p95Ms == null)) latency.clear("No requests to time yet.");
  else {
    const both = [series("median", "medianMs", "accent"), series("p95", "p95Ms", "second")];
    latency.draw({ x, y: { name: "ms", splitNumber: 2 }, series: both, tip: tip("ms") });
  }
}
