// Challengers, and how they fared against their champions.

import { get, path } from "../api.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { badge, card, link, notice, table } from "./blocks.js";

const SCORES = {
  rmse: ["RMSE", format.significant],
  bias: ["Bias", format.signed],
  coverage: ["90% coverage", format.percent],
  mean_width: ["Mean width", format.significant],
  loss: ["Loss (lower is better)", format.significant],
};
const finished = new Map();

export async function latestRetrainings() {
  const { jobs } = await get("jobs", { kind: "retraining", limit: 10 });
  return Promise.all(jobs.map(async ({ id }) => {
    const job = finished.get(id) ?? (await get(path`retrainings/${id}`));
    if (job.finished_at) finished.set(id, job);
    return job;
  }));
}

export function retrainingsCard(retrainings) {
  const both = (score) => ({ result }) => {
    const { challenger, champion } = result?.contest ?? {};
    return challenger && champion && [challenger, champion].map((own) => SCORES[score][1](own[score])).join(" against ");
  };
  const verdict = ({ state, result, error }) => {
    if (!result) return [badge(state), error && h("p.muted", error)];
    if (result.promoted) return h("span.badge.good", "promoted");
    const objections = result.objections.length;
    return objections ? h("span.badge.warn", format.plural(objections, "objection")) : h("span.badge.good", "no objection");
  };
  const columns = {
    Time: (job) => format.moment(job.created_at),
    Property: (job) => format.words(job.request.property),
    Challenger: ({ result }) => result && link(path`models/${result.model}/${result.version}`, `${result.model} v${result.version}`),
    Verdict: verdict,
    "#RMSE": both("rmse"),
    "#90% coverage": both("coverage"),
  };
  const none = "No model has been retrained on measurements yet.";
  return card("Challengers", "against the champion, on recent measurements", table(columns, retrainings, none));
}

/** Nothing, unless this version came from a retraining. */
export function contestCard({ name, version, record }, retrainings) {
  const result = retrainings.map((job) => job.result).find((own) => own?.model === name && own.version === version);
  const contest = record.data.retraining?.contest;
  if (!contest) return null;
  const side = (scores) => ([score, [, show]]) => show(scores[score]);
  const columns = {
    Score: ([, [title]]) => title,
    [`#Challenger v${version}`]: side(contest.challenger),
    [`#Champion v${contest.champion_version}`]: side(contest.champion),
  };
  const { replay, objections } = result ?? contest;
  return card(
    "Challenger against champion",
    `on ${format.plural(contest.rows, "measurement")} that neither was fitted to`,
    table(columns, contest.challenger && contest.champion ? Object.entries(SCORES) : [], "Too few to compare them."),
    replay?.mean_loading_change != null && h("p",
      `On ${format.plural(replay.feeds.length, "feed")} solved again, mean loading moves by `,
      `${format.signed(100 * replay.mean_loading_change)} wt%; ${replay.recipes_lost} lose their recipe and ${replay.recipes_gained} gain one.`,
      replay.undecided > 0 && ` ${replay.undecided} were not solved in time.`),
    objections.length > 0 && notice("warn", "Objections when it was trained:", "", objections.map(({ detail }) => detail)),
  );
}
