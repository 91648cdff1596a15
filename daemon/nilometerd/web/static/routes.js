// The page's addresses: `#/?search=&status=` is the fleet, and `#/series?id=` is one series.

export function currentRoute() {
  const [, path, query] = location.hash.match(/^#?([^?]*)\??(.*)$/);
  return { path, query: new URLSearchParams(query) };
}

export const seriesLink = (id) => `#/series?${new URLSearchParams({ id })}`;

export function fleetLink(filter) {
  const query = new URLSearchParams(Object.entries(filter).filter(([, value]) => value));
  return `#/${String(query) && `?${query}`}`;
}
