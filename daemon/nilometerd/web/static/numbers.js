// Numbers as an operator reads them. They are written as in the daemon's own sentences, whatever the browser's locale.

const formats = new Map();

export function fixed(value, decimals) {
  if (value == null) return "–";
  if (!formats.has(decimals)) {
    const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
    formats.set(decimals, new Intl.NumberFormat("en", { ...digits, signDisplay: "negative" }));
  }
  return formats.get(decimals).format(value).replace("-", "−");
}

/** A writer of amounts that all have the decimals which give the largest of `typical` three digits. */
export function amountsLike(...typical) {
  const largest = Math.max(...typical.map((value) => Math.abs(value ?? 0)));
  const decimals = largest > 0 ? Math.min(Math.max(2 - Math.floor(Math.log10(largest)), 0), 12) : 0;
  const write = (value) => fixed(value, decimals);
  write.range = (low, high) => `${write(low)} to ${write(high)}`;
  write.signed = (value) => (/^[0.]+$/.test(write(value)) || value < 0 ? write(value) : `+${write(value)}`);
  return write;
}

export const amount = (value) => amountsLike(value)(value);

export const percent = (share) => `${fixed(100 * share, 0)}%`;

/** A forecast is never certain, so neither end of the scale is shown. */
export function chance(share) {
  return share < 0.01 ? "under 1%" : share > 0.99 ? "over 99%" : percent(share);
}

export function counted(count, noun) {
  return `${fixed(count, 0)} ${noun}${count === 1 || noun.endsWith("s") ? "" : "s"}`;
}

export function unitName(unit) {
  return (unit ?? "").replace(/\b(m|ft)\^?3\b/, "$1³");
}

export const withUnit = (text, unit) => (unit ? `${text}\u00a0${unitName(unit)}` : text);
