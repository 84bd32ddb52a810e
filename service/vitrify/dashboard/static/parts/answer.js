// A recipe, or the reason why there is none.

import { h } from "../dom.js";
import * as format from "../format.js";
import { card, notice, table, tile } from "./blocks.js";
import { alarmNotices } from "./drift.js";
import { intervals } from "./intervals.js";

export function answer(formulation) {
  const body = formulation.additions ? recipe : formulation.conflict && conflict;
  if (!body) return notice("bad", "No answer.", formulation.detail);
  return [alarmNotices(formulation.alarms), adjustments(formulation.adjusted), fileNotes(formulation.notes), body(formulation)];
}

export function fileNotes(notes = []) {
  return notes.length > 0 && notice("warn", "Ignored or assumed:", "", notes);
}

function adjustments(adjusted) {
  const points = adjusted.map(({ field, value, reason }) => `${field} = ${format.precise(value)}: ${reason}`);
  return points.length > 0 && notice("warn", "Not as sent.", "The service set these figures:", points);
}

function recipe(own) {
  const [low, high] = own.waste_loading_interval.map(format.wt);
  const oxides = `${format.tenths(own.feed_oxide_kg)} kg of waste oxides`;
  const byVolume = own.feed_volume_l != null;
  const notes = Object.entries({
    "Counted as Others": own.counted_as_others,
    "Taken as zero": own.taken_as_zero,
    "Below detection": own.below_detection,
  }).filter(([, names]) => names.length);
  const additions = {
    Chemical: (addition) => format.words(addition.chemical),
    "#Mass (kg)": (addition) => h("strong", format.mass(addition.mass_kg)),
    "#Tolerance (kg)": ({ mass_kg, interval_kg }) => `± ${format.tolerance(interval_kg[1] - mass_kg)}`,
  };
  const rest = (name, text) => {
    const left = own.still_to_add[name];
    return left == null ? `enough to make ${text(own[name])} in all` : left > 0 && text(left);
  };
  const others = [
    rest("water_l", (litres) => `${format.tenths(litres)} L of water`),
    rest("sucrose_kg", (kg) => `${format.mass(kg)} kg of sucrose`),
  ].filter(Boolean);
  return [
    own.cut_short && notice("warn", "Cut short.", "The time limit ended the search; a better recipe may exist."),
    h(
      ".tiles",
      tile("Waste loading", format.wt(own.waste_loading), "wt%", `${low} to ${high} wt%`, "good"),
      own.chance_within_limits != null
        && tile("Chance within limits", format.chance(own.chance_within_limits), "%", "that every property truly holds"),
      own.unusualness != null
        && tile("Unusualness", format.hundredths(own.unusualness), null, "1 is the edge of the training glasses"),
      tile("Glass", format.tenths(own.glass_mass_kg), "kg", `${own.optimum === "proven" ? "proven best" : "best found"} by ${own.engine}`),
      byVolume
        ? tile("Feed", format.tenths(own.feed_volume_l), "L", oxides)
        : tile("Feed", format.tenths(own.feed_oxide_kg), "kg", "of waste oxides"),
      own.cost != null && tile("Cost", format.hundredths(own.cost), null, "of the additions"),
    ),
    h(
      ".columns",
      card(
        "Additions",
        null,
        table(additions, own.additions, "Nothing needs to be added."),
        others.length > 0 && notice("good", "Also add", `${others.join(" and ")}.`),
        notes.map(([title, names]) => h("p.muted", `${title}: ${names.map(format.formula).join(", ")}`)),
      ),
      card("Properties", `${format.percent(own.confidence)} intervals against limits`, intervals(own.properties)),
    ),
    rulesCard(own),
  ];
}

function rulesCard({ rules, binding }) {
  const rows = Object.entries(rules ?? {}).map(([name, rule]) => ({ name, ...rule }));
  const limit = (side, index) => ({ name, limits }) =>
    [binding.includes(`${name}.${side}`) && [h("span.badge.warn", "binds"), " "], format.precise(limits[index])];
  const columns = {
    Rule: (rule) => format.words(rule.name),
    Glass: (rule) => (rule.basis === "batched" ? "before melter losses" : "as poured"),
    "#Minimum": limit("minimum", 0),
    "#Value": (rule) => h("strong", format.precise(rule.value)),
    "#Maximum": limit("maximum", 1),
  };
  return rows.length > 0 && card("Rules", "weighted sums of mass fractions", table(columns, rows));
}

function conflict({ conflict: inTheWay, smallest_conflict, nearest_waste_loading }) {
  const nearest = nearest_waste_loading == null
    ? "No loading meets the limits."
    : `The highest loading that meets the other limits is ${format.wt(nearest_waste_loading)} wt%.`;
  const list = (names) => h(".row", names.map((name) => h("span.badge.warn", format.limit(name))));
  return card(
    "No recipe meets every limit",
    null,
    h("p", nearest),
    smallest_conflict && [h("p.muted", "The fewest limits that cannot all be met"), list(smallest_conflict)],
    h("p.muted", "All the limits in the way"),
    list(inTheWay),
  );
}
