// Periods are whole days or months since 1970 on the utility's calendar, so the browser's zone plays no part.

const DAY_MS = 86_400_000;
const WEEKDAYS = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
const MONTHS = "January February March April May June July August September October November December".split(
  " ",
);
const NEAR = { day: ["Yesterday", "Today", "Tomorrow"], month: ["Last month", "This month", "Next month"] };

/** The period that holds an ISO date. */
export function indexOf(date, period) {
  const [year, month, day] = date.slice(0, 10).split("-").map(Number);
  return period === "day" ? Date.UTC(year, month - 1, day) / DAY_MS : (year - 1970) * 12 + month - 1;
}

export function partsOf(index, period) {
  const date = new Date(period === "day" ? index * DAY_MS : Date.UTC(1970, index));
  return {
    year: date.getUTCFullYear(),
    month: date.getUTCMonth(),
    monthName: MONTHS[date.getUTCMonth()],
    day: date.getUTCDate(),
    weekday: WEEKDAYS[date.getUTCDay()],
  };
}

/** "Tue 5 Jul" or "Jul 2022". */
export function shortName(index, period) {
  const { year, monthName, day, weekday } = partsOf(index, period);
  const month = monthName.slice(0, 3);
  return period === "day" ? `${weekday.slice(0, 3)} ${day} ${month}` : `${month} ${year}`;
}

/** "Tuesday 5 July 2022" or "July 2022". */
export function longName(index, period) {
  const { year, monthName, day, weekday } = partsOf(index, period);
  return period === "day" ? `${weekday} ${day} ${monthName} ${year}` : `${monthName} ${year}`;
}

/** "5 Jul 2022" or "Jul 2022". */
export function dateName(index, period) {
  const { year, monthName, day } = partsOf(index, period);
  return `${period === "day" ? `${day} ` : ""}${monthName.slice(0, 3)} ${year}`;
}

/** "Tomorrow" and the like, for a period next to the one in progress; otherwise its short name. */
export function nearName(index, current, period) {
  return NEAR[period][index - current + 1] ?? shortName(index, period);
}

/** "5 Jul 2022, 14:30", on the utility's clock. */
export function momentName(instantS, timeZone) {
  const time = localTime(instantS, timeZone);
  return `${dateName(indexOf(time, "day"), "day")}, ${time.slice(11, 16)}`;
}

/** An instant as an ISO time on the clock of a time zone. */
export function localTime(instantS, timeZone) {
  const two = "2-digit";
  const fields = { year: "numeric", month: two, day: two, hour: two, minute: two, hourCycle: "h23" };
  const parts = new Intl.DateTimeFormat("en", { ...fields, timeZone }).formatToParts(instantS * 1000);
  const { year, month, day, hour, minute } = Object.fromEntries(
    parts.map(({ type, value }) => [type, value]),
  );
  return `${year}-${month}-${day}T${hour}:${minute}`;
}
