import { key } from "../api.js";
import { fill, h } from "../dom.js";
import { notice } from "../parts/blocks.js";
import { form, submit } from "../parts/forms.js";

export function signIn(root, refusal, onSignedIn) {
  const messages = h(".stack", refusal && notice("bad", refusal));
  const input = h("input", {
    name: "key",
    type: "password",
    required: true,
    autocomplete: "off",
    pattern: "\\s*[ -~]+\\s*",
    title: "A key holds only ASCII letters, digits and signs.",
  });
  const enter = (values) => {
    key.set(values.key.trim());
    onSignedIn();
  };
  fill(root, h("div", form(
    ".card.sign-in",
    messages,
    enter,
    h("h1.brand", h("img", { src: "dashboard/icon.svg", alt: "" }), "Vitrify"),
    h("label", "API key", input),
    messages,
    submit("Sign in"),
    h("p.muted", "The key stays in this tab until you close it. The first one is in admin.key, in the service's data folder."),
  )));
  input.focus();
}
