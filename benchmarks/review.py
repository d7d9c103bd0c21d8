"""The latencies of `mbner review` on Reuters-21578, with Chromium as the annotator.

It needs the `server` extra, Playwright and the system's Chromium, and reads peak memory from /proc.
"""

import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from common import MBNER_COMMAND, format_table, get_data_path, write_report
from playwright.sync_api import Browser, Page, sync_playwright

from mbner import Tagger

ANSWER_COUNT = 40
PAUSE_SECONDS = 0.2
PROBE_PERIOD = 8  # After every eighth answer, the annotator waits until it has taken effect.
TIMEOUT_SECONDS = 120

# The time from the key press to the first frame that shows another sentence.
_ACCEPT_SENTENCE = """async () => {
  const getText = () => document.querySelector("#sentence")?.textContent;
  const [previousText, start] = [getText(), performance.now()];
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", bubbles: true }));
  while ([previousText, undefined].includes(getText())) await new Promise(requestAnimationFrame);
  return performance.now() - start;
}"""


def wait_until(condition: Callable[[], object]) -> float:
    """Poll `condition`, and return the seconds until it holds."""
    start_time = time.perf_counter()
    while not condition():
        if time.perf_counter() - start_time > TIMEOUT_SECONDS:
            raise TimeoutError(f"The server made no progress for {TIMEOUT_SECONDS} s.")
        time.sleep(0.05)
    return time.perf_counter() - start_time


def measure_answers(page: Page, status_url: str) -> list[str]:
    """Accept sentences, labelling a word in those without a suggestion. Return the table cells."""

    def get_status() -> dict:
        return page.request.get(status_url).json()

    latencies, effect_seconds, busy_count = [], [], 0
    for count in range(1, ANSWER_COUNT + 1):
        if not page.locator("#sentence mark").count():
            page.keyboard.press("ArrowRight")
            page.keyboard.press("1")
        busy_count += get_status()["activity"] is not None
        latencies.append(page.evaluate(_ACCEPT_SENTENCE))
        if count % PROBE_PERIOD == 1:

            def has_taken_effect(count: int = count) -> bool:
                status = get_status()
                return status["has_model"] and status["ranked_answers"] == count

            effect_seconds.append(wait_until(has_taken_effect))
        time.sleep(PAUSE_SECONDS)
    training_seconds = wait_until(lambda: get_status()["trained_answers"] == ANSWER_COUNT)
    return [
        *(f"{value:.0f}" for value in np.percentile(latencies, [50, 95])),
        f"{busy_count / ANSWER_COUNT:.0%}",
        f"{max(effect_seconds):.1f}",
        f"{training_seconds:.1f}",
    ]


def measure_review(browser: Browser, archive: Path, *options: object) -> list[str]:
    """Run a review of `archive`, and return its row's figures."""
    page = browser.new_page()
    page.set_default_timeout(1000 * TIMEOUT_SECONDS)
    with tempfile.TemporaryDirectory() as directory:
        arguments = ["review", archive, "-o", Path(directory, "labels.jsonl"), "-q", *options]
        start_time = time.perf_counter()
        command = [*MBNER_COMMAND, *map(str, arguments)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                url = process.stdout.readline().strip()
                page.goto(url)
                page.wait_for_selector("#sentence")
                first_seconds = time.perf_counter() - start_time
                cells = measure_answers(page, url.replace("?", "api/status?"))
                process_status = Path(f"/proc/{process.pid}/status").read_text()
            finally:
                page.close()
                process.terminate()
    peak_kilobytes = int(re.findall(r"VmHWM:\s*(\d+)", process_status)[0])
    return [f"{first_seconds:.1f}", *cells, f"{peak_kilobytes / 1024:.0f}"]


def main() -> None:
    archive = get_data_path("reuters21578")
    first_file = min(archive.glob("*.sgm*"))
    with tempfile.TemporaryDirectory() as directory, sync_playwright() as playwright:
        Tagger.starter().save(model_path := Path(directory, "starter.mbner"))
        executable = shutil.which("chromium") or shutil.which("chromium-browser")
        browser = playwright.chromium.launch(executable_path=executable)
        cases = [
            ("1,000 stories", "Label names", first_file, "--labels", "PER,ORG,LOC"),
            ("21,578 stories", "Label names", archive, "--labels", "PER,ORG,LOC"),
            ("21,578 stories", "Starter model", archive, "-m", model_path),
        ]
        rows = [[*case[:2], *measure_review(browser, *case[2:])] for case in cases]
    header = [
        *("Archive", "Start", "First sentence (s)", "Next, median (ms)", "Next, 95th (ms)"),
        *("Answers during background work", "Answer in suggestions, worst (s)"),
        *("Last answer trained on (s)", "Peak memory (MB)"),
    ]
    write_report("review", format_table(header, rows, 2))


if __name__ == "__main__":
    main()
