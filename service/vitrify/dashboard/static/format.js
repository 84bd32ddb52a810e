// Numbers, times and names as people read them. Numbers use a point, like the service's files.

const NONE = "–";
const formatter = (options) => {
  const { format } = new Intl.NumberFormat("en-US", options);
  return (value) => (value == null ? NONE : format(value).replace("-", "−"));
};

export const count = formatter({ maximumFractionDigits: 0 });
export const significant = formatter({ maximumSignificantDigits: 3 });
export const precise = formatter({ maximumSignificantDigits: 5 });
export const signed = formatter({ maximumSignificantDigits: 2, signDisplay: "exceptZero" });
export const percent = formatter({ style: "percent", maximumFractionDigits: 1 });
/** A chance is never rounded up, so that it never reads as a certainty. */
export const chance = (share) => tenths(Math.min(Math.floor(1000 * share), 999) / 10);
export const tenths = formatter({ maximumFractionDigits: 1 });
export const hundredths = formatter({ minimumFractionDigits: 2, maximumFractionDigits: 2 });

/** A mass to weigh out keeps every digit that the service gave. */
export const mass = formatter({ minimumFractionDigits: 3, maximumFractionDigits: 9 });

/** Never wider than the service allowed. */
export const tolerance = formatter({ maximumSignificantDigits: 3, roundingMode: "trunc" });

/** A mass fraction, as a number of wt%. */
export const wt = (fraction) => hundredths(fraction == null ? null : 100 * fraction);

export const unit = (text) => text.replace("Pa.s", "Pa·s");
export const words = (name) => name.replaceAll("_", " ");
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const formula = (text) => text.replace(/(?<=[A-Za-z)])\d+/g, subscript);
export const clock = (time) => new Date(time).toLocaleTimeString("en-GB");
export const moment = (time) => new Date(time).toLocaleString("sv-SE"); // 2026-03-01 14:05:00
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

export function duration(seconds) {
  if (seconds < 90) return `${count(seconds)} s`;
  return seconds < 5400 ? `${count(seconds / 60)} min` : `${tenths(seconds / 3600)} h`;
}

/** `range.Na2O.maximum` becomes "Na₂O max (model range)". */
export function limit(name) {
  if (name === "range") return "the models' composition range";
  if (name === "min_chance") return "chance within limits";
  const [isRegion, property] = name.match(/^range\.region(?:\.(.+))?$/) ?? [];
  if (isRegion) return `distance from the training glasses${property ? ` of ${words(property)}` : ""}`;
  const [, isRange, subject, side] = name.match(/^(range\.)?(.+)\.(min|max)imum$/) ?? [];
  if (!side) return words(name);
  return isRange ? `${formula(subject)} ${side} (model range)` : `${words(subject)} ${side}`;
}

function subscript(digits) {
  return [...digits].map((digit) => "₀₁₂₃₄₅₆₇₈₉"[digit]).join("");
}
