// A list whose older entries wait behind one line.

import { el } from "../dom.js";

const SHOWN = 5;

export function folded(entries) {
  const older = entries.slice(SHOWN);
  return [
    el("ul.entries", entries.slice(0, SHOWN)),
    older.length > 0 && el("details", el("summary", `${older.length} earlier`), el("ul.entries", older)),
  ];
}
