// ECharts, in the page's colours and sizes.

import { h } from "../dom.js";
import { empty } from "./blocks.js";

const style = getComputedStyle(document.documentElement);
export const colour = (name) => style.getPropertyValue(`--${name}`).trim();
const rem = (times) => times * parseFloat(style.fontSize);

/**
 * Gives `{ element, draw(plot), clear(message) }`. A plot has axes `x` and `y` and `series` as in
 * ECharts; `tip(value)` gives a point's lines of text, and `open(value)` its page, if it has one.
 */
export function chart(view, description, size = "") {
  const canvas = h("div", { role: "img", "aria-label": description });
  const element = h(`.chart.${size}`, canvas);
  let instance, plot;
  const paint = () => {
    if (!plot || !canvas.clientWidth) return;
    if (!instance) {
      instance = echarts.init(canvas);
      instance.on("click", ({ value }) => plot.open && (location.hash = `#/${plot.open(value)}`));
    }
    instance.setOption(options(plot), { replaceMerge: "series" });
  };
  const observer = new ResizeObserver(() => {
    instance?.resize();
    paint();
  });
  observer.observe(canvas);
  view.onClose(() => {
    plot = null;
    observer.disconnect();
    instance?.dispose();
  });
  return {
    element,
    draw(newPlot) {
      plot = view.isOpen && newPlot;
      if (!canvas.parentNode) element.replaceChildren(canvas);
      paint();
      return element;
    },
    clear(message) {
      element.replaceChildren(empty(message));
      return element;
    },
  };
}

/** The dashed line on which a perfect model's points lie. */
export function diagonal(low, high) {
  const lineStyle = { color: colour("muted"), type: "dashed", width: 1 };
  return { type: "line", data: [[low, low], [high, high]], symbol: "none", silent: true, lineStyle };
}

export function dots(name, data, tone, size = 0.5) {
  return { name, data, type: "scatter", symbolSize: rem(size), color: colour(tone) };
}

export function line(name, data, tone, more = {}) {
  return { name, data, type: "line", symbol: "circle", symbolSize: rem(0.5), color: colour(tone), ...more };
}

function options({ x, y, series, tip, open }) {
  const text = { color: colour("muted"), fontSize: rem(0.85), fontFamily: style.fontFamily };
  const axis = (own) => ({
    type: "value",
    nameTextStyle: text,
    axisLine: { onZero: false, lineStyle: { color: colour("line") } },
    splitLine: { lineStyle: { color: colour("line") } },
    ...own,
    axisLabel: { ...text, hideOverlap: true, ...own.axisLabel },
  });
  const names = series.map((own) => own.name).filter(Boolean);
  return {
    animation: false,
    grid: {
      left: rem(0.2), right: rem(1), top: rem(0.3), bottom: rem(0.4),
      outerBoundsMode: "same", outerBoundsContain: "all",
    },
    legend: { show: names.length > 0, data: names, top: 0, right: 0, textStyle: text },
    xAxis: axis({ nameLocation: "middle", nameGap: rem(1.9), splitLine: { show: false }, ...x }),
    yAxis: axis({ nameTextStyle: { ...text, align: "left" }, splitNumber: 4, ...y }),
    tooltip: {
      confine: true,
      backgroundColor: colour("raised"),
      borderColor: colour("line"),
      textStyle: { ...text, color: colour("text") },
      // An element, because ECharts would take a string as HTML.
      formatter: ({ value }) => h(".tip", tip(value).filter(Boolean).join("\n")),
    },
    series: series.map((own) => ({ cursor: open ? "pointer" : "default", ...own })),
  };
}
