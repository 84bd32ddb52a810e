// One visit to a page. What it starts ends when the user leaves.

import { ApiError } from "./api.js";
import { clock } from "./format.js";

const RETRY_MS = 2000;

// What to offer to whom. It is the service that enforces this.
const ROLES = {
  read: ["read_only", "scientist", "admin"],
  formulate: ["control_system", "scientist", "admin"],
  plan: ["scientist", "admin"],
  promote: ["scientist", "admin"],
  override: ["admin"],
};

export class View {
  isOpen = true;
  #endings = [];
  #faults = new Map();
  #answeredAt = null;

  constructor(parameters) {
    this.parameters = parameters;
  }

  may(action) {
    return ROLES[action].includes(this.role);
  }

  onClose(ending) {
    if (this.isOpen) this.#endings.push(ending);
    else ending();
  }

  close() {
    this.isOpen = false;
    this.#endings.forEach((ending) => ending());
    showConnection("");
  }

  /** Waits for `load` for as long as the service is away. */
  async load(load) {
    while (this.isOpen) {
      try {
        const loaded = await load();
        this.#note(load, null);
        if (this.isOpen) return loaded;
      } catch (error) {
        if (!(error instanceof ApiError && error.mayPass)) throw error;
        this.#note(load, error);
        await pause(RETRY_MS);
      }
    }
    return new Promise(() => {}); // nobody is looking any more
  }

  /** Calls `refresh` now, and then again until it returns `false`. */
  async watch(everyMs, refresh) {
    const repeat = async () => {
      await pause(everyMs);
      let goesOn = true;
      try {
        goesOn = (await this.load(refresh)) !== false;
      } catch (error) {
        this.#note(refresh, error);
      }
      if (goesOn) repeat();
    };
    if ((await this.load(refresh)) !== false) repeat();
  }

  #note(source, fault) {
    if (!this.isOpen) return;
    if (fault) this.#faults.set(source, fault);
    else this.#faults.delete(source);
    const [first] = this.#faults.values();
    if (!first) this.#answeredAt = Date.now();
    const since = this.#answeredAt ? `Stale since ${clock(this.#answeredAt)}` : "No data";
    showConnection(first ? `${since}: ${first.message}. Trying again.` : "");
  }
}

function showConnection(text) {
  const banner = document.getElementById("connection");
  if (banner.textContent !== text) banner.textContent = text;
  document.body.classList.toggle("stale", text !== "");
}

function pause(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}
