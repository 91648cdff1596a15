// Where the time axis is labelled: on days, Mondays, months or years, whichever fit.

import { partsOf } from "../dates.js";

const LABEL_WIDTH_PX = 64;
const MONTH_DAYS = 30.4;
const FIRST_MONDAY = 4;
const DAY_STEPS = [1, 2, 7, 14];
const MONTH_STEPS = [1, 2, 3, 6, 12, 24, 60, 120, 240, 600];

/** A map from period numbers between `min` and `max` to their labels. */
export function timeTicks(min, max, widthPx, period) {
  const least = ((max - min) * LABEL_WIDTH_PX) / Math.max(widthPx, LABEL_WIDTH_PX);
  const days = period === "day" && DAY_STEPS.find((step) => step >= least);
  const leastMonths = period === "day" ? least / MONTH_DAYS : least;
  const months = MONTH_STEPS.find((step) => step >= leastMonths) ?? MONTH_STEPS.at(-1);
  const ticks = new Map();
  for (let index = Math.ceil(min); index <= max; index++) {
    const { year, month, monthName, day } = partsOf(index, period);
    if (days) {
      if ((index - FIRST_MONDAY) % days === 0) ticks.set(index, `${day} ${monthName.slice(0, 3)}`);
    } else if (day === 1 && (12 * year + month) % months === 0) {
      ticks.set(index, month ? monthName.slice(0, 3) : String(year));
    }
  }
  return ticks;
}
