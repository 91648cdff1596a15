// Periods are numbered from 1970 on the utility's calendar, so the browser's zone plays no part.

import { PERIODS } from "./periods.js"; // The daemon writes this module from its own periods.

const WEEKDAYS = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
const MONTHS = "January February March April May June July August September October November December".split(
  " ",
);

/** An ISO date or time as a Date whose UTC fields show the utility's clock. */
const wallClock = (iso) => new Date(iso.length > 10 ? `${iso.slice(0, 16)}Z` : iso);

/** The period that holds an ISO date or time. */
export function indexOf(iso, period) {
  const [{ months, lengthMs }, date] = [PERIODS[period], wallClock(iso)];
  return Math.floor(months ? ((date.getUTCFullYear() - 1970) * 12 + date.getUTCMonth()) / months : date / lengthMs);
}

export function startOf(index, period) {
  const { months, lengthMs } = PERIODS[period];
  return new Date(months ? Date.UTC(1970, index * months) : index * lengthMs);
}

/** A Date by a `strftime` pattern. */
export function strftime(date, pattern) {
  const [weekday, month] = [WEEKDAYS[date.getUTCDay()], MONTHS[date.getUTCMonth()]];
  const [H, M] = date.toISOString().slice(-13, -8).split(":");
  const [e, Y] = [date.getUTCDate(), date.getUTCFullYear()];
  const fields = { a: weekday.slice(0, 3), A: weekday, b: month.slice(0, 3), B: month, e, Y, H, M };
  return pattern.replace(/%(.)/g, (_, code) => fields[code]);
}

const label = (style) => (index, period) => strftime(startOf(index, period), PERIODS[period].labels[style]);

/** "Tue 5 Jul" or "Jul 2022". */
export const shortName = label("short");

/** "Tuesday 5 July 2022" or "July 2022". */
export const longName = label("long");

/** "5 Jul 2022" or "Jul 2022". */
export const dateName = label("dated");

/** "Tomorrow" and the like, for a period next to the one in progress; otherwise its short name. */
export function nearName(index, current, period) {
  return PERIODS[period].neighbours[index - current + 1] ?? shortName(index, period);
}

/** An instant on the utility's clock: "5 Jul 2022, 14:30" by default. */
export function momentName(instantS, timeZone, pattern = "%e %b %Y, %H:%M") {
  return strftime(wallClock(localTime(instantS, timeZone)), pattern);
}

/** An instant as an ISO time on the clock of a time zone. */
function localTime(instantS, timeZone) {
  const two = "2-digit";
  const fields = { year: "numeric", month: two, day: two, hour: two, minute: two, hourCycle: "h23" };
  const parts = new Intl.DateTimeFormat("en", { ...fields, timeZone }).formatToParts(instantS * 1000);
  const { year, month, day, hour, minute } = Object.fromEntries(
    parts.map(({ type, value }) => [type, value]),
  );
  return `${year}-${month}-${day}T${hour}:${minute}`;
}
