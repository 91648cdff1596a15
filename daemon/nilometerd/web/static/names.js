// A series' name as its owner wrote it. Its id escapes slashes and the like within each part.

import { el } from "./dom.js";

const partsOf = (id) => id.split("/").map(decodeURIComponent);

export const plainName = (id) => partsOf(id).join(" / ");

/** The definition's name recedes where there are tag values, since they tell its zones apart. */
export function seriesName(id) {
  const [name, ...tags] = partsOf(id);
  return tags.length ? [el("span.family", `${name} / `), tags.join(" / ")] : name;
}
