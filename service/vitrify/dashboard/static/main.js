// Signing in, the top bar, and which page an address means.

import { ApiError, get, key } from "./api.js";
import { fill, h } from "./dom.js";
import { sentence, words } from "./format.js";
import { batch } from "./pages/batch.js";
import { batches } from "./pages/batches.js";
import { formulate } from "./pages/formulate.js";
import { formulation } from "./pages/formulation.js";
import { history } from "./pages/history.js";
import { model } from "./pages/model.js";
import { models } from "./pages/models.js";
import { overview } from "./pages/overview.js";
import { signIn } from "./pages/sign_in.js";
import { empty, problem } from "./parts/blocks.js";
import { View } from "./view.js";

// The page of each section, and that of one item in it.
const SECTIONS = {
  overview: [overview],
  formulate: [formulate],
  history: [history, formulation],
  batches: [batches, batch],
  models: [models, model],
};
const PLANT = "vitrify.plant";
const top = document.getElementById("top");
const main = document.querySelector("main");
let view = null;

async function show(notice) {
  view?.close();
  const [route, search] = location.hash.replace(/^#\/?/, "").split("?");
  const own = (view = new View(new URLSearchParams(search)));
  const root = h(".stack");
  fill(main, root);
  if (!key.get()) {
    fill(top);
    document.title = "Sign in · Vitrify";
    return signIn(root, notice, show);
  }
  try {
    const [caller, plants] = await own.load(() => Promise.all([get("keys/me"), get("plants")]));
    const serving = plants.filter((plant) => !plant.retired_at);
    Object.assign(own, { role: caller.role, plants });
    own.plant =
      serving.find((plant) => plant.name === sessionStorage.getItem(PLANT)) ??
      serving.find((plant) => plant.is_default) ??
      serving[0];
    const [section, ...rest] = (route || (own.may("read") ? "overview" : "formulate")).split("/");
    document.title = `${sentence(section)} · Vitrify`;
    fill(top, topBar(section, caller, serving, own));
    main.focus({ preventScroll: true });
    const page = Object.hasOwn(SECTIONS, section) && SECTIONS[section][rest.length ? 1 : 0];
    if (!page) fill(root, empty("There is no such page."));
    else if (!own.plant && [overview, formulate].includes(page)) {
      fill(root, empty("There is no plant yet. Add one with “vitrify plants add”."));
    } else await page(root, own, ...rest.map(decodeURIComponent));
  } catch (error) {
    fill(root, problem(error));
    if (!(error instanceof ApiError)) throw error;
  }
}

function topBar(section, caller, plants, own) {
  const offered = Object.keys(SECTIONS).filter((name) => own.may(name === "formulate" ? name : "read"));
  const links = offered.map((name) =>
    h("a", { href: `#/${name}`, "aria-current": name === section && "page" }, sentence(name)),
  );
  const choosePlant = (event) => {
    sessionStorage.setItem(PLANT, event.target.value);
    show();
  };
  const choices = plants.map(({ name }) => h("option", { selected: name === own.plant.name }, name));
  return [
    h(".brand", h("img", { src: "dashboard/icon.svg", alt: "" }), "Vitrify"),
    h("nav", { "aria-label": "Pages" }, links, h("a", { href: "docs" }, "API")),
    h(
      ".row",
      plants.length > 1 && h("select", { "aria-label": "Plant", onchange: choosePlant }, choices),
      h("span.muted", `${caller.name} (${words(caller.role)})`),
      h("button", { onclick: () => signOut() }, "Sign out"),
    ),
  ];
}

function signOut(notice) {
  key.forget();
  show(notice);
}

addEventListener("hashchange", () => show());
addEventListener("key-refused", () => key.get() && signOut("This key is not valid."));
show();
