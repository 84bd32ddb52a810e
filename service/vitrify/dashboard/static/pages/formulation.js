import { get, path } from "../api.js";
import { fill, h } from "../dom.js";
import * as format from "../format.js";
import { answer } from "../parts/answer.js";
import { badge, bars, card, empty, heading, link, problem, simulated, table } from "../parts/blocks.js";

export async function formulation(root, view, id) {
  const own = await view.load(() => get(path`formulations/${id}`));
  const facts = `${format.moment(own.created_at)} · ${own.purpose} · ${own.plant} v${own.plant_version} · ${own.id}`;
  const [explanation, steps] = [h(".stack"), h(".stack")];
  fill(
    root,
    heading(own.feed_id ?? "Feed with no id", h("span.muted", facts), badge(own.status)),
    simulated(own.simulated),
    answer(own),
    explanation,
    own.models && h(".columns", h(".stack", steps, modelsCard(view, own.models), requestCard(own)), own.glass && glassCard(own)),
    !own.models && requestCard(own),
  );
  if (!own.models) return;
  const add = (place, part, show) => {
    fill(place, h(".card", empty("Working it out…")));
    return get(path`formulations/${id}/${part}`).then(show, problem).then((shown) => fill(place, shown));
  };
  await Promise.all([add(explanation, "explanation", explained), add(steps, "steps", (all) => stepsCard(all, id))]);
}

function explained({ prices, sensitivities, nearest_glasses, smallest_conflict }) {
  const columns = {
    Limit: (price) => format.limit(price.limit),
    "#Eased, gains": (price) => price.loading_per_unit && `${format.significant(100 * price.loading_per_unit)} wt% per ${format.unit(price.unit)}`,
    "#Removed, gains": (price) => `${format.wt(price.gain_if_removed)} wt%`,
  };
  const changes = Object.entries(sensitivities)
    .map(([analyte, change]) => [format.formula(analyte), 100 * change])
    .filter(([, change]) => Math.abs(change) >= 1e-4)
    .sort((first, second) => Math.abs(second[1]) - Math.abs(first[1]))
    .slice(0, 8);
  const none = smallest_conflict
    ? `These cannot all be met: ${smallest_conflict.map(format.limit).join(", ")}.`
    : "No limit holds it.";
  const reasons = h(
    ".columns",
    card("What holds the loading", "dearest first", table(columns, prices, none)),
    card("What the feed does to it", "wt% of loading for 1% more of an analyte",
      bars(changes, Math.abs(changes[0]?.[1]), format.signed, "No analyte moves it.")),
  );
  return [reasons, nearestCard(nearest_glasses)];
}

function nearestCard(nearest) {
  const rows = Object.entries(nearest).flatMap(([property, glasses]) => glasses.map((glass) => ({ property, ...glass })));
  const columns = {
    Property: (row) => format.words(row.property),
    Glass: (row) => row.source ?? "–",
    "#Distance": (row) => format.hundredths(row.distance),
    "#Measured": (row) => row.unit === "probability"
      ? (row.measured ? "pass" : "fail")
      : `${row.bound ?? ""}${format.significant(row.measured)} ${format.unit(row.unit)}`,
  };
  return rows.length > 0 && card("Nearest training glasses", "distances in radii of each model's region", table(columns, rows));
}

function stepsCard({ formulations, verifications }, id) {
  const planned = formulations.map((step, index) => {
    const name = index ? `Correction ${index}` : "First recipe";
    return { ...step, name: step.id === id ? `${name} (this one)` : link(path`history/${step.id}`, name), outcome: badge(step.status) };
  });
  const made = verifications.map((step) => ({
    ...step,
    name: "As made",
    outcome: step.acceptable
      ? h("span.badge.good", "acceptable")
      : h("span.bad", `breaks ${step.broken.map(format.limit).join(", ")}`),
  }));
  const columns = {
    Step: (step) => step.name,
    Time: (step) => format.moment(step.created_at),
    Outcome: (step) => step.outcome,
    "#Loading (wt%)": (step) => format.wt(step.waste_loading),
  };
  const inOrder = [...planned, ...made].sort((a, b) => Date.parse(a.created_at) - Date.parse(b.created_at));
  return card("Steps of this batch", null, table(columns, inOrder));
}

function modelsCard(view, models) {
  const columns = {
    Property: ([property]) => format.words(property),
    Model: ([, { name, version }]) =>
      view.may("read") ? link(path`models/${name}/${version}`, `${name} v${version}`) : `${name} v${version}`,
    Data: ([, { origin }]) => badge(origin),
  };
  return card("Models", null, table(columns, Object.entries(models)));
}

function glassCard({ glass, traces }) {
  const oxides = Object.entries(glass)
    .filter(([, share]) => share >= 5e-5)
    .sort((first, second) => second[1] - first[1])
    .map(([oxide, share]) => [format.formula(oxide), share]);
  const traced = Object.entries(traces).map(([name, { per_kg, unit }]) =>
    h("p.muted", `${name}: ${format.significant(per_kg)} ${unit}/kg`),
  );
  return card("Glass", "wt%, after melter losses", bars(oxides, oxides[0][1], format.wt), traced);
}

function requestCard({ request }) {
  return h("details.card", h("summary", "The request"), h("pre", JSON.stringify(request, null, 2)));
}
