// Lag importance: how much each earlier reading counts.

import { card, el } from "../dom.js";
import { counted, percent } from "../numbers.js";

const MOST_LABELS = 14;
const NAMED = 3;

export function lagsCard({ importance, period }) {
  const largest = Math.max(0, ...importance);
  if (!largest) return null;
  const lags = importance.map((share, position) => ({ share, back: position + 1 }));
  const every = Math.ceil(lags.length / MOST_LABELS);
  const words = ({ share, back }) => `${counted(back, period)} back (${percent(share)})`;
  const leading = lags
    .filter(({ share }) => share > 0)
    .sort((a, b) => b.share - a.share)
    .slice(0, NAMED);
  const column = (lag) =>
    el(
      "div",
      { title: words(lag) },
      el(leading.includes(lag) ? "span.leading" : "span", { style: { "--share": lag.share / largest } }),
      el("small", (lag.back === 1 || lag.back % every === 0) && lag.back),
    );
  return card(
    "Which past readings matter",
    el(
      "p",
      `The forecast leans most on the readings ${new Intl.ListFormat("en-GB").format(leading.map(words))}.`,
    ),
    el("div.lags", { "aria-hidden": "true" }, lags.map(column)),
    el("p.note.centred", { "aria-hidden": "true" }, `${period}s back`),
  );
}
