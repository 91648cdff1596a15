"""How soon the demo shows forecasts, and how quick the page is on a large fleet.

Run from the checkout, with the dev extra and Chromium installed: python -m benchmarks.page
"""

import resource
import subprocess
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from tests.support.browser import chromium, link_to, tab
from tests.support.daemon import COMMAND, Site, nilometer
from tests.support.web import add_series, served

SERIES = 10_000
REPEATS = 5

# Timed within the page, from an action until a frame is drawn after the first row shows the wanted text.
UNTIL_SHOWN = """async ([action, text]) => {
  const frame = () => new Promise(requestAnimationFrame);
  const began = action ? performance.now() : 0;
  const search = document.querySelector("input");
  if (action === "search") Object.assign(search, { value: text }).dispatchEvent(new Event("input"));
  if (action === "turn") document.querySelector(".pager button:last-child").click();
  while (!document.querySelector("tbody tr")?.textContent.includes(text)) await frame();
  await frame();
  return performance.now() - began;
}"""


def children_cpu_s():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def demo_start(browser):
    """Seconds from the command until the browser shows forecasts, and the CPU seconds of the whole command."""
    began_s, cpu_s = time.monotonic(), children_cpu_s()
    with subprocess.Popen(
        [*COMMAND, "demo", "--no-browser"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as process:
        try:
            with tab(browser, process.stdout.readline().strip()) as page:
                page.evaluate(UNTIL_SHOWN, [None, "L/s"])
                shown_s = time.monotonic() - began_s
        finally:
            process.terminate()
    return shown_s, children_cpu_s() - cpu_s


def fleet_times_ms(browser, site):
    with tab(browser, link_to(site)) as page:
        steps = [(None, "z00000"), ("turn", "z00050"), ("search", "z07777")]
        return [page.evaluate(UNTIL_SHOWN, step) for step in steps]


def main():
    nilometer("demo", "--once")  # Compiles, if that has yet to be done.
    with chromium() as browser, TemporaryDirectory() as folder:
        shown_s, cpu_s = map(median, zip(*(demo_start(browser) for _ in range(3)), strict=True))
        print(f"The demo shows forecasts after {shown_s:.1f} s, and uses {cpu_s:.1f} s of CPU.")
        site = Site(Path(folder), series=[{"name": "demand", "file": "demand.csv", "period": "day"}])
        add_series(site, {f"demand/z{number:05}": "ok" for number in range(SERIES)})
        with served(site, now_s=20_000 * 86_400):
            times_ms = [fleet_times_ms(browser, site) for _ in range(REPEATS)]
    opened, turned, found = map(median, zip(*times_ms, strict=True))
    print(f"{SERIES:,} series: open {opened:.0f} ms, next page {turned:.0f} ms, search {found:.0f} ms.")


if __name__ == "__main__":
    main()
