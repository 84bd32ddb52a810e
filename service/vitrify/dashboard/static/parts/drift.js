// How the served intervals are holding against the melter's measurements.

import { path } from "../api.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { empty, link, table, tile } from "./blocks.js";

const CAUSES = { too_high: "measured high", too_low: "measured low", under_coverage: "too many misses" };

export function driftTile({ properties }) {
  const alarmed = properties.filter((line) => line.in_alarm).map((line) => format.words(line.property));
  if (alarmed.length) return tile("Drift", alarmed.length, alarmed.length > 1 ? "alarms" : "alarm", alarmed.join(", "), "bad");
  const measured = properties.reduce((sum, line) => sum + line.measurements, 0);
  return measured
    ? tile("Drift", "No alarm", null, format.plural(measured, "measurement"), "good")
    : tile("Drift", "–", null, "nothing measured yet");
}

export function driftTable({ properties, alarms }) {
  if (!properties.some((line) => line.measurements || line.in_alarm)) {
    return empty("Send measurements of the glass, and the models are checked against them here.");
  }
  const state = (line) => {
    if (!line.in_alarm) return line.measurements ? h("span.good", "no alarm") : null;
    const alarm = alarms.find(({ model }) => model === line.model);
    return h("strong.bad", { title: alarm && format.moment(alarm.created_at) }, CAUSES[alarm?.cause] ?? "alarm");
  };
  const columns = {
    Property: (line) => link(path`models/${line.model}`, format.words(line.property)),
    "#Inside": ({ coverage, measurements }) =>
      coverage == null ? null : `${format.count(coverage * measurements)} of ${format.count(measurements)}`,
    "#State": state,
  };
  return table(columns, properties);
}
