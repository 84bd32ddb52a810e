import { get, path } from "../api.js";
import { fill, h } from "../dom.js";
import * as format from "../format.js";
import { badge, card, heading, link, simulated, table } from "../parts/blocks.js";
import { calibration, parity } from "../parts/model_plots.js";
import { promotion, rollback } from "../parts/promotion.js";
import { contestCard, latestRetrainings } from "../parts/retrainings.js";
import { SCORES, SCORES_NOTE } from "./models.js";

export async function model(root, view, name, asked) {
  const load = (route, values) => view.load(() => get(route, values));
  const [versions, moves, retrainings] = await Promise.all([
    load(path`models/${name}`),
    load(path`models/${name}/history`),
    view.load(latestRetrainings),
  ]);
  versions.sort((first, second) => second.version - first.version);
  const serving = versions.find((version) => version.champion)?.version;
  const number = asked ?? serving ?? versions[0].version;
  const compared = [...new Set([Number(number), serving].filter(Boolean))];
  const shown = await Promise.all(compared.map((version) => load(path`models/${name}/versions/${version}`)));
  const [own, champion] = shown;
  const columns = {
    Version: ({ version, champion: serves }) => [
      version === own.version ? h("strong", `v${version} `) : link(path`models/${name}/${version}`, `v${version} `),
      serves && badge("champion"),
    ],
    Added: (version) => `${format.moment(version.created_at)} by ${version.created_by}`,
    ...SCORES,
  };
  const against = champion ? ` against champion v${champion.version}` : "";
  fill(
    root,
    heading(`${name} v${own.version}${against}`, badge(own.origin), badge(own.champion ? "champion" : "not serving")),
    simulated(shown.some((version) => version.origin === "simulated")),
    h(
      ".columns",
      card("Parity", `held-out rows, ${format.unit(own.unit)}`, parity(view, shown)),
      card("Calibration", "on the line, the promise holds", calibration(view, shown)),
    ),
    contestCard(own, retrainings),
    view.may("promote") && (own.champion ? moves.length > 1 && rollback(own) : promotion(view, own, serving)),
    card("Versions", SCORES_NOTE, table(columns, versions)),
    movesCard(moves),
  );
}

function movesCard(moves) {
  const columns = {
    Time: (move) => format.moment(move.created_at),
    Change: (move) => `${move.action === "promote" ? "promoted" : "rolled back to"} v${move.version}`,
    By: (move) => move.created_by,
    Reason: (move) => [move.reason, move.overrode.map(({ detail }) => h("p.muted", `Overrode: ${detail}`))],
  };
  return card("Promotions", null, table(columns, moves.toReversed(), "No version has served yet."));
}
