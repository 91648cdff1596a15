// What the page says about the daemon itself: its day, and anything that makes the figures doubtful.

import { momentName } from "./dates.js";
import { el, show, withCode } from "./dom.js";
import { counted } from "./numbers.js";

let lastHeard = null;

export function showDaemon(daemon) {
  lastHeard = daemon;
  const today = (pattern) => momentName(daemon.now_s, daemon.timezone, pattern);
  const weekday = el("span.wide-only", today("%A "));
  const zone = el("span.wide-only", ` · ${daemon.timezone}`);
  show(document.querySelector("#clock"), weekday, today("%e %b %Y"), zone);
  const [notice, smallPrint] = daemon.notice?.split("\n") ?? [];
  show(document.querySelector("#notice"), notice && el("p.banner.info", notice));
  show(document.querySelector("#small-print"), smallPrint);
  showTroubles(troublesOf(daemon));
}

/** The figures that were last fetched stay, under a banner that says how old they are. */
export function showFailure(error) {
  const fetched = momentName(lastHeard.now_s, lastHeard.timezone);
  showTroubles([["bad", `${error.message} The figures below are from ${fetched}.`]]);
}

export function showTroubles(troubles) {
  show(
    document.querySelector("#troubles"),
    troubles.map(([tone, words]) => el(`p.banner.${tone}`, withCode(words))),
  );
}

function troublesOf({ failure, healthy, output_failure, output_warning, notify_failure, refused }) {
  return [
    failure && ["bad", `No new forecasts can be made. ${failure}`],
    healthy === false && [
      "bad",
      "The daemon's work has stalled, so these forecasts may be old. Its log says more.",
    ],
    output_failure && ["warn", `Forecasts are kept here until InfluxDB takes them. ${output_failure}`],
    output_warning && ["warn", output_warning],
    notify_failure && ["warn", `Notifications are not getting through. ${notify_failure}`],
    refused > 0 && ["warn", `InfluxDB refused ${counted(refused, "write")}. The daemon's log says why.`],
  ].filter(Boolean);
}
