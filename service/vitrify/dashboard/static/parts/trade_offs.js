// The Pareto front of waste loading against margin or cost, for one request.

import { post } from "../api.js";
import { fill, h } from "../dom.js";
import * as format from "../format.js";
import { card, empty, notice, table } from "./blocks.js";
import { chart, line } from "./chart.js";
import { action } from "./forms.js";

const AGAINST = {
  margin: { figure: "margin_sd", title: "Margin to every limit (standard deviations)" },
  cost: { figure: "cost", title: "Cost of the additions" },
};

export function tradeOffs(view, request, plant) {
  const result = h(".stack");
  const hasPrices = Object.entries(plant.chemicals).every(
    ([name, chemical]) => (request.price_per_kg?.[name] ?? chemical.price_per_kg) != null,
  );
  const button = (against) => action(`Loading against ${against}`, result, async () => {
    fill(result, empty("Solving along the front…"));
    const { objective, ...asked } = request;
    fill(result, front(view, await post("trade-offs", { ...asked, against })));
  });
  const costs = hasPrices ? button("cost") : h("span.muted", "Give every chemical a price to trade loading against cost.");
  return card("Trade-offs", "each point is a checked recipe; none is stored", h(".row", button("margin"), costs), result);
}

function front(view, { against, points, complete }) {
  if (!points.length) return empty("This feed has no recipe to trade.");
  const { figure, title } = AGAINST[against];
  const plot = chart(view, `Waste loading against ${against}`).draw({
    x: { name: title, scale: true },
    y: { name: "waste loading (wt%)", scale: true },
    series: [line(null, points.map((point) => [point[figure], 100 * point.waste_loading]), "accent")],
    tip: ([other, loading]) => [`${format.wt(loading / 100)} wt%`, `${against} ${format.hundredths(other)}`],
  });
  const columns = {
    "#Loading (wt%)": (point) => format.wt(point.waste_loading),
    [against === "cost" ? "#Cost" : "#Margin (sd)"]: (point) => format.hundredths(point[figure]),
  };
  plot.classList.add("wide");
  return [
    !complete && notice("warn", "Incomplete.", "Some points ran out of time, or could not be solved."),
    h(".columns.three", plot, table(columns, points)),
  ];
}
