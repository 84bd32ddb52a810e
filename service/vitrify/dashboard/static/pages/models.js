import { get, path } from "../api.js";
import { fill, h, refill } from "../dom.js";
import * as format from "../format.js";
import { badge, card, heading, link, simulated, table } from "../parts/blocks.js";
import { latestRetrainings, retrainingsCard } from "../parts/retrainings.js";

export const SCORES = {
  Data: (version) => badge(version.origin),
  Family: (version) => version.family,
  Interval: (version) => format.words(version.interval),
  "#Rows": (version) => format.count(version.rows),
  "#RMSE": (version) => format.significant(version.rmse),
  "#90% coverage": (version) => format.percent(version.coverage),
};
export const SCORES_NOTE = "scores on held-out rows; RMSE on the modelling scale";

export async function models(root, view) {
  const content = h(".stack");
  fill(root, heading("Models"), content);
  await view.watch(5000, async () => {
    const [versions, retrainings] = await Promise.all([get("models"), latestRetrainings()]);
    const rows = [...Map.groupBy(versions, (version) => version.name).values()].map((own) => {
      const newest = own.reduce((best, other) => (other.version > best.version ? other : best));
      return { ...(own.find((version) => version.champion) ?? newest), newest: newest.version };
    });
    const columns = {
      Model: ({ name }) => link(path`models/${name}`, name),
      Champion: ({ champion, version }) => (champion ? `v${version}` : "none"),
      Newest: ({ name, version, newest }) => (newest === version ? `v${newest}` : link(path`models/${name}/${newest}`, `v${newest}`)),
      ...SCORES,
    };
    refill(
      content,
      simulated(rows.some((row) => row.champion && row.origin === "simulated")),
      card("Champions", SCORES_NOTE, table(columns, rows, "No models yet. Train one with “vitrify models train”.")),
      retrainingsCard(retrainings),
    );
  });
}
