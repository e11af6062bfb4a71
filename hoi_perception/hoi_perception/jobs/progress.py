"""Progress bars on a terminal, and progress lines in a log. Importing tqdm takes a tenth of a short run."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import TextIO

LOG_PERIOD_S = 60.0


def show_progress[Item](items: Iterable[Item], label: str, total: int | None, unit: str) -> Iterable[Item]:
    if total == 1:
        return items
    if not sys.stderr.isatty():
        return _log_progress(items, label, total, unit)
    from tqdm import tqdm

    return tqdm(items, label, total, leave=False, unit=unit, delay=0.2)


def _log_progress[Item](items: Iterable[Item], label: str, total: int | None, unit: str) -> Iterator[Item]:
    start_s = time.monotonic()
    logged_s = start_s
    for count, item in enumerate(items, 1):
        yield item
        now_s = time.monotonic()
        if now_s - logged_s < LOG_PERIOD_S:
            continue
        logged_s = now_s
        elapsed_min = (now_s - start_s) / 60
        line = f"{label}: {count} {unit}(s) in {elapsed_min:.0f} min"
        if total and count < total:
            line += f", {count / total:.0%} done, about {elapsed_min * (total - count) / count:.0f} min left"
        print(line, file=sys.stderr, flush=True)


def print_line(line: str, file: TextIO | None = None) -> None:
    """Print `line` above any progress bars."""
    if sys.stderr.isatty():
        from tqdm import tqdm

        tqdm.write(line, file)
    else:
        print(line, file=file, flush=True)
