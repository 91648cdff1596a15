// A series laid out period by period, as the chart draws it.

const LINES = ["upper_95", "lower_95", "upper_80", "lower_80", "forecast", "sound"];

/**
 * `periods[i]` holds all that is known of period `first + i`, and `data` is the same in uPlot's columns: the
 * periods' numbers, then `LINES`. A past period shows its forecast of record, and the rest the newest outlook.
 */
export function columnsOf({ readings, record, leads, events, current }) {
  const ends = [readings, record, leads].flatMap((rows) =>
    rows.length ? [rows[0].index, rows.at(-1).index] : [],
  );
  if (!ends.length) return null;
  const [first, last] = [Math.min(...ends), Math.max(...ends)];
  const periods = Array.from({ length: last - first + 1 }, (_, offset) => ({
    index: first + offset,
    events: [],
  }));
  const at = (index) => periods[index - first];
  for (const { index, value, flag, note } of readings)
    Object.assign(at(index), { value, flag, note, sound: flag ? null : value });
  for (const issued of record) Object.assign(at(issued.index), issued);
  for (const lead of leads)
    if (lead.index >= current || at(lead.index).forecast == null) Object.assign(at(lead.index), lead);
  for (const event of events) at(event.index)?.events.push(event);
  const data = ["index", ...LINES].map((name) => periods.map((period) => period[name] ?? null));
  return { first, last, periods, at, data };
}

/** The value axis for what is in view. Readings that were left out may be absurd, so they have no say. */
export function valueRange(low, high, limits) {
  if (low == null) return [0, 1];
  const reach = high - low || Math.abs(high) / 10 || 1;
  const near = limits
    .map(({ value }) => value)
    .filter((value) => value > low - reach && value < high + reach);
  const [bottom, top] = [Math.min(low, ...near), Math.max(high, ...near)];
  const margin = 0.08 * Math.max(top - bottom, reach);
  return [bottom < 0 ? bottom - margin : Math.max(bottom - margin, 0), top + margin];
}
