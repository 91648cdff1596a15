// A question that must be answered before going on.

import { button, el } from "./dom.js";

/**
 * Resolves to whether the reader went ahead. `attempt` runs when they do; if it fails, its message is shown
 * and the dialog stays open.
 */
export function ask({ title, content, action, attempt = () => {} }) {
  const failure = el("p.failure", { role: "alert" });
  const choices = el(
    "div.choices",
    button("Cancel", () => dialog.close()),
    el("button.primary", { type: "submit" }, action),
  );
  const form = el("form", el("h2", title), content, failure, choices);
  const dialog = el("dialog", { "aria-label": title }, form);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    try {
      await attempt();
      dialog.close("done");
    } catch (error) {
      failure.textContent = error.message;
    }
  });
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "done");
    });
  });
}
