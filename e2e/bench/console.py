"""How soon the console can be used on a large store. Usage: python -m bench.console [THREADS]

Each figure is the median of five loads in Chromium, by the page's own clock, from the start of its navigation.
"""

import statistics
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from console.browser import Console, chromium
from playwright.sync_api import Page

from support import Launcher, MockModel, Reply, call, calls, tool
from support.web import Thread, Web

THREADS = int(sys.argv[1]) if sys.argv[1:] else 10_000
REQUESTS = THREADS // 10
ENTRIES = THREADS // 2
CALLS_IN_A_RUN = 8
LOADS = 5
ANSWER = "I read the files, and **all** of them are in order.\n\n- `notes.txt` has 40 lines.\n- Nothing is missing."

LISTS_SHOWN = f"""document.querySelectorAll('#thread-list a').length === 50
    && document.querySelector('#requests .approve[aria-disabled=false]') && document.title.startsWith('({REQUESTS})')"""
THREAD_SHOWN = f"""{LISTS_SHOWN} && document.querySelector('#thread-state').textContent
    && [...document.querySelectorAll('#entries .reply')].at(-1)?.querySelector('strong')"""
# It resolves after the frame in which the condition first holds has been drawn.
WATCH = """window.timeOf = (condition) => new Promise((resolve) => {
    const look = () => condition() ? setTimeout(() => resolve(performance.now())) : requestAnimationFrame(look);
    requestAnimationFrame(look);
});"""


def make_long_thread(launch: Launcher, model: MockModel, web: Web) -> Thread:
    (launch.folder / "shop/notes.txt").write_text("A line of the notes, as long as most.\n" * 40)
    thread = web.create("A long thread")
    for _ in range(ENTRIES // (CALLS_IN_A_RUN + 2)):
        model.script(calls(*(call("view", path="notes.txt") for _ in range(CALLS_IN_A_RUN))), Reply(ANSWER))
        message = thread.send("Read the files again.")
        while requests := (run := thread.wait(message))["requests"]:
            thread.answer(requests[0], {"kind": "approve-for-session"})
        assert run["outcome"] == "completed", run
        model.requests.clear()
    return thread


def make_other_threads(model: MockModel, web: Web) -> None:
    def make(number: int) -> None:
        asks = number % (THREADS // REQUESTS) == 1
        web.create(f"Order {number}", prompt="go", tools=[tool("refund", asks=True)] if asks else None).wait()
        model.requests.clear()

    model.default = lambda request: calls(call("refund", cents=8900)) if "refund" in request.tools else "Done."
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(make, range(1, THREADS)))


def time_loads(beside: Console, address: str, condition: str) -> float:
    times = []
    for _ in range(LOADS):
        page = beside.page.context.new_page()
        page.add_init_script(f"{WATCH} window.shown = timeOf(() => {condition});")
        page.goto(address)
        times.append(page.evaluate("shown"))
        page.close()
    return statistics.median(times)


def time_change(page: Page, control: str, value: str, condition: str) -> float:
    return page.evaluate(f"""async () => {{
        {WATCH}
        const start = performance.now();
        const control = Object.assign(document.querySelector('{control}'), {{ value: '{value}' }});
        control.dispatchEvent(new Event('input', {{ bubbles: true }}));
        return await timeOf(() => {condition}) - start;
    }}""")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, MockModel() as model, Launcher(Path(folder), model) as launch:
        (launch.folder / "shop").mkdir()
        launch.configure('[workspaces.shop]\npath = "../shop"')
        web = launch.serve().web
        thread = make_long_thread(launch, model, web)
        make_other_threads(model, web)
        with chromium() as browser:
            console = Console(browser, web.url).visit().sign_in()
            lists = time_loads(console, web.url, LISTS_SHOWN)
            print(f"{THREADS} threads and {REQUESTS} open requests: usable after {lists:.0f} ms.")
            long = time_loads(console, f"{web.url}/#thread={thread.id}", THREAD_SHOWN)
            print(f"The same, with a thread of {ENTRIES} entries open: {long:.0f} ms.")
            rows = "document.querySelectorAll('#thread-list a').length"
            search = time_change(console.page, "#thread-search", f"order {THREADS - 1}", f"{rows} === 1")
            time_change(console.page, "#thread-search", "", f"{rows} === 50")
            state = time_change(console.page, "#thread-filter", "failed", f"{rows} === 0")
            print(f"One search: {search:.0f} ms. One filter for failed threads: {state:.0f} ms.")


if __name__ == "__main__":
    main()
