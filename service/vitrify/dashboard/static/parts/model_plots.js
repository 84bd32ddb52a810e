// How model versions did on held-out rows. The first version is drawn over the others.

import * as format from "../format.js";
import { chart, diagonal, dots, line } from "./chart.js";

const TONES = ["accent", "warn"];
const UNSCALED = { linear: Number, log: Math.exp, logit: (odds) => 1 / (1 + Math.exp(-odds)) };
const NO_ROWS = "This version has no held-out rows.";

const label = ({ version, champion }) => `v${version}${champion ? " (champion)" : ""}`;

export function parity(view, versions) {
  const plot = chart(view, "Predicted against measured values", "tall");
  const series = versions.flatMap((own, index) => {
    const { parity: points, classification } = own.record;
    if (!points) return [];
    const unscaled = UNSCALED[own.scale];
    const data = points.measured.map((value, row) => [
      classification ? value : unscaled(value),
      unscaled(points.predicted[row]),
    ]);
    return [{ ...dots(label(own), data, TONES[index], 0.35), z: 5 - index, itemStyle: { opacity: 0.65 } }];
  });
  if (!series.length) return plot.clear(NO_ROWS);
  const values = series.flatMap(({ data }) => data.flat());
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const isSimulated = versions.some((own) => own.record.parity && own.origin === "simulated");
  const isLog = versions[0].scale === "log" && low > 0;
  const axis = {
    axisLabel: { formatter: format.significant },
    ...(isLog ? { type: "log", ...roundOutward(low, high) } : { scale: true }),
  };
  return plot.draw({
    x: { name: isSimulated ? "held-out value (simulated data)" : "measured", ...axis },
    y: { name: "predicted", ...axis },
    series: [...series, diagonal(low, high)],
    tip: ([known, predicted]) => [`predicted ${format.significant(predicted)}`, `for ${format.significant(known)}`],
  });
}

export function calibration(view, versions) {
  const plot = chart(view, "What held against what was promised", "tall");
  const series = versions.flatMap((own, index) => {
    const { held_out, classification } = own.record;
    const pairs = held_out?.levels.map((level) => [level.confidence, level.coverage])
      ?? classification?.bins.map((bin) => [bin.predicted, bin.observed]);
    const data = pairs?.map((pair) => pair.map((share) => 100 * share));
    return data?.length ? [line(label(own), data, TONES[index], { z: 5 - index })] : [];
  });
  if (!series.length) return plot.clear(NO_ROWS);
  const [promised, held] = versions[0].record.classification
    ? ["chance of passing", "passed"]
    : ["confidence", "coverage"];
  return plot.draw({
    x: { name: `${promised} (%)`, min: 0, max: 100 },
    y: { name: `${held} (%)`, min: 0, max: 100, splitNumber: 5 },
    series: [...series, diagonal(0, 100)],
    tip: ([x, y]) => [`${promised} ${format.tenths(x)}%`, `${held} ${format.tenths(y)}%`],
  });
}

/** Ends and ticks at 1, 2 and 5 times a power of ten, or at the powers alone over a wide range. */
function roundOutward(low, high) {
  const [first, last] = [Math.floor(Math.log10(low)), Math.ceil(Math.log10(high))];
  const powers = Array.from({ length: last - first + 1 }, (_, step) => 10 ** (first + step));
  const ticks = powers.flatMap((power) => (powers.length > 5 ? [1] : [1, 2, 5]).map((times) => times * power));
  const [min, max] = [ticks.findLast((tick) => tick <= low), ticks.find((tick) => tick >= high)];
  const customValues = ticks.filter((tick) => tick >= min && tick <= max);
  return {
    min,
    max,
    axisTick: { customValues },
    axisLabel: { customValues, formatter: format.significant },
  };
}
