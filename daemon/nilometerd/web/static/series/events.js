// Readings that were unusual, were left out or are missing for a known cause, newest first.

import { dateName } from "../dates.js";
import { card, el } from "../dom.js";
import { amount, counted, withUnit } from "../numbers.js";
import { folded } from "./folded.js";

export function eventsCard({ events, readings, period, series }) {
  if (!readings.length) return null;
  const unusual = events
    .filter(({ kind }) => kind === "unusual")
    .map(({ index, text }) => ({ first: index, last: index, chip: el("span.chip.bad", "Unusual"), text }));
  const flagged = runs(readings).map(({ first, last, flag, value }) => {
    const what =
      first === last && value != null
        ? withUnit(amount(value), series.unit)
        : counted(last - first + 1, period);
    return { first, last, chip: el("span.chip.warn", "Left out"), text: `${what}: ${flag}.` };
  });
  const gaps = readings.map(({ index, value, note }) => ({ index, flag: value == null && note }));
  const missing = runs(gaps).map(({ first, last, flag }) => ({
    first,
    last,
    chip: el("span.chip.calm", "Missing"),
    text: `${counted(last - first + 1, period)}: ${flag}.`,
  }));
  const entry = ({ first, last, chip, text }) =>
    el(
      "li",
      el("div.when", dateName(first, period), first < last && ` to ${dateName(last, period)}`),
      el("div", chip, " ", text),
    );
  const entries = [...unusual, ...flagged, ...missing].sort((a, b) => b.last - a.last).map(entry);
  return card(
    "Unusual and flagged readings",
    entries.length ? folded(entries) : el("p.muted", "No reading has been unusual or left out."),
    flagged.length > 0 &&
      el("p.note", "The model does not learn from readings that are left out. Your data is not changed."),
  );
}

/** Neighbouring periods that are flagged for the same cause. */
function runs(readings) {
  const found = [];
  for (const { index, flag, value } of readings.filter(({ flag }) => flag)) {
    const open = found.at(-1);
    if (open?.flag === flag && open.last === index - 1) open.last = index;
    else found.push({ first: index, last: index, flag, value });
  }
  return found;
}
