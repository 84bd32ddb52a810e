// How the served intervals are holding against the melter's measurements.

import { path } from "../api.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { empty, link, notice, table, tile } from "./blocks.js";

const CAUSES = { too_high: "measured high", too_low: "measured low", under_coverage: "too many misses" };

export function driftTile({ properties }) {
  const alarmed = properties.filter((line) => line.in_alarm).map((line) => format.words(line.property));
  if (alarmed.length) return tile("Drift", alarmed.length, alarmed.length > 1 ? "alarms" : "alarm", alarmed.join(", "), "bad");
  const measured = properties.reduce((sum, line) => sum + line.measurements, 0);
  return measured
    ? tile("Drift", "No alarm", null, format.plural(measured, "measurement"), "good")
    : tile("Drift", "–", null, "nothing measured yet");
}

/** The alarms of an overview or of an answer. */
export function alarmNotices(alarms) {
  return alarms.map((alarm) => {
    const width = alarm.widening > 1 ? `has intervals ${format.significant(alarm.widening)} times as wide as trained` : "is not widened";
    const evidence = `measurements ${alarm.first_number} to ${alarm.last_number} from ${alarm.raised_by_plant}`;
    const text = `${alarm.model} v${alarm.version} ${width}. Raised ${format.moment(alarm.raised_at)} by ${evidence} (${CAUSES[alarm.cause]}).`;
    return notice("bad", `Drift alarm on ${format.words(alarm.property)}.`, `${text} ${alarm.remedy}`);
  });
}

export function driftTable({ properties }) {
  if (!properties.some((line) => line.measurements || line.in_alarm)) {
    return empty("Send measurements of the glass, and the models are checked against them here.");
  }
  const state = (line) => {
    if (!line.in_alarm) return line.measurements ? h("span.good", "no alarm") : null;
    return h("strong.bad", { title: format.moment(line.alarm.created_at) }, CAUSES[line.alarm.cause]);
  };
  const columns = {
    Property: (line) => link(path`models/${line.model}`, format.words(line.property)),
    "#Inside": ({ coverage, measurements }) =>
      coverage == null ? null : `${format.count(coverage * measurements)} of ${format.count(measurements)}`,
    "#State": state,
  };
  return table(columns, properties);
}
