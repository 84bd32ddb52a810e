// Each property's interval, drawn against its limits.

import { h } from "../dom.js";
import * as format from "../format.js";

const PADDING = 0.12;

export function intervals(properties) {
  return h(".intervals", Object.entries(properties).map(([name, property]) => interval(name, property)));
}

function interval(name, { value, interval: [low, high], limits, unit, binding, scale }) {
  const [minimum, maximum] = limits;
  const marks = [low, high, value, ...limits].filter((mark) => mark != null);
  const place = placing(marks, scale === "log" && Math.min(...marks) > 0 ? Math.log : Number);
  const at = (mark) => ({ style: { left: `${place(mark)}%` } });
  const between = (from, to) => ({ style: { left: `${from}%`, width: `${to - from}%` } });
  const range = `${format.significant(low)} to ${format.significant(high)}`;
  const limit = (side, mark) =>
    mark != null && [
      h(".limit", at(mark)),
      h(".label.below", at(mark), `${side} ${format.significant(mark)}`),
    ];
  return h(
    ".interval",
    h(
      "div",
      h(".muted", format.words(name), binding && h("span.warn", " · binds")),
      h("strong", format.significant(value)),
      h("span.muted", ` ${format.unit(unit)}`),
    ),
    h(
      ".track",
      h(".allowed", between(minimum == null ? 0 : place(minimum), maximum == null ? 100 : place(maximum))),
      h(binding ? ".fill.warn" : ".fill", between(place(low), place(high))),
      h(".point", at(value)),
      h(".label.above", at(value), range),
      limit("min", minimum),
      limit("max", maximum),
    ),
  );
}

/** From a value to a percentage of the track. */
function placing(marks, scaled) {
  const [first, last] = [Math.min(...marks), Math.max(...marks)].map((mark) => scaled(mark));
  const share = (mark) => (last > first ? (scaled(mark) - first) / (last - first) : 0.5);
  return (mark) => 100 * (PADDING + (1 - 2 * PADDING) * share(mark));
}
