"""Print how many seconds a review page's cards take to fill after a fast scroll: scroll.py OUT/review.html

It scrolls through the whole list in three seconds, in Chromium, five times, and prints the median.
"""

import statistics
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).parent.parent / "tests"))

from browser import browsing

SCROLL = """(async () => {
    const [list, start] = [$('main'), performance.now()], frame = () => new Promise(requestAnimationFrame);
    for (let share = 0; share < 1; await frame()) {
        share = Math.min((performance.now() - start) / 3000, 1);
        list.scrollTop = share * (list.scrollHeight - 2 * list.clientHeight);
    }
    const stopped = performance.now();
    const inSight = ({top, bottom}) => bottom > list.offsetTop && top < innerHeight;
    do await frame(); while ($$('[aria-busy=true]').some(each => inSight(each.getBoundingClientRect())));
    return (performance.now() - stopped) / 1000;
})()"""

with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile, browsing("chromium", profile) as page:
    page.open(sys.argv[1])
    page.settle()
    print(statistics.median(page.value(SCROLL) for _ in range(5)))
