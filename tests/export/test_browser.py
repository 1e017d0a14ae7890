"""The tutorial's page and the example game, in Chromium."""

import json
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from examples.browser import server
from examples.skirmish import game
from fxjit import sim
from tests.export.conftest import require
from tests.project.test_docs import examples_in

ROOT = Path(__file__).parents[2]


@contextmanager
def browsing(folder, *arguments):
    """The page of a server that `python -m` starts, and Playwright's `expect`."""
    require(shutil.which("chromium") and find_spec("playwright"), "Chromium and Playwright")
    from playwright.sync_api import expect, sync_playwright

    command = [sys.executable, "-um", *arguments]
    with ExitStack() as stack:
        server = stack.enter_context(subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE))
        stack.callback(server.terminate)
        (address,) = re.findall(r"http://127\.0\.0\.1:\d+", server.stdout.readline().decode())
        chromium = stack.enter_context(sync_playwright()).chromium
        page = chromium.launch(executable_path=shutil.which("chromium")).new_page(
            viewport={"width": 1366, "height": 650}
        )
        page.goto(address)
        yield page, expect


@pytest.mark.slow
def test_the_tutorials_page_shows_pythons_checksum(python, tmp_path):
    tutorial = ROOT / "docs/tutorial.md"
    checksum = python(examples_in(tutorial, "python")).splitlines()[-1]
    (tmp_path / "index.html").write_text(examples_in(tutorial, "html"))
    with browsing(tmp_path, "http.server", "0", "--bind", "127.0.0.1") as (page, expect):
        expect(page.locator("p")).to_have_text(checksum, timeout=60_000)


@pytest.mark.slow
def test_the_game_in_a_browser(tmp_path):
    with sim.Recorder(tmp_path / "short.fxr", world := game.new_world()) as recorder:
        for inputs in np.ones((20, game.PLAYERS, 2), np.int64):
            game.step(world, inputs)
            recorder.record(inputs)
    whole = (tmp_path / "short.fxr").read_bytes()
    with browsing(ROOT, "examples.browser", "--port", "0", "--delay", "0.1") as (page, expect):

        def wait_for(selector, text):
            expect(page.locator(selector)).to_have_text(re.compile(text), timeout=60_000)
            expect(page.locator(selector)).to_be_in_viewport(ratio=1)

        wait_for("output", r"In sync with the server at tick \d\d+\. Shown ([6-9]|\d\d) ticks")
        seat = re.search(r"You are (\w+)", page.inner_text("#news"))[1]
        expect(page.locator("canvas")).to_be_in_viewport(ratio=1)
        page.locator("canvas").click(position={"x": 60, "y": 540})
        pen = "document.querySelector('canvas').getContext('2d')"
        flag = f"[...{pen}.getImageData(60, 540, 1, 1).data].join()"
        colour = {"Blue": "0,114,178,255", "Orange": "213,94,0,255", "Green": "0,158,115,255"}[seat]
        page.wait_for_function(f"{flag} == '{colour}'")
        page.wait_for_timeout(1000)
        page.reload()
        wait_for("#news", f"You are {seat}")
        page.wait_for_function(f"{flag} == '{colour}'")  # so the server has taken the order

        tools = page.context.new_cdp_session(page)
        tools.send("Emulation.setCPUThrottlingRate", {"rate": 6})
        page.wait_for_timeout(25_000)
        tools.send("Emulation.setCPUThrottlingRate", {"rate": 1})
        late = page.context.browser.new_page()
        late.goto(page.url)
        expect(late.locator("output")).to_have_text(re.compile("In sync"), timeout=60_000)
        tick = "+document.querySelector('output').textContent.match(/at tick (\\d+)/)?.[1]"
        lead = f"Math.abs({tick} - {late.evaluate(tick)}) < 600 && {tick} >= {late.evaluate(tick)}"
        page.wait_for_function(f"{lead} || /Round [2-9]/.test(news.textContent)", timeout=10_000)
        late.close()

        for data, words in (b"", "is empty"), (whole[:99], "before its first"), (b"hello", "not a"):
            page.set_input_files("input", {"name": "a.fxr", "mimeType": "", "buffer": data})
            wait_for("#news", words)
            assert page.inner_text("output") == ""
        page.set_input_files("input", tmp_path / "short.fxr")
        wait_for("output", f"up to 20 matches.*checksum is {sim.checksum(world):x}")
        page.click("#example")
        wait_for("#news", "Playing the example")


class Listener(list):
    def __call__(self, message):
        self.extend([json.loads(message)] if isinstance(message, str) else [])

    def last(self, key):
        return [x[key] for x in self if key in x][-1]


def test_seats_and_rounds(monkeypatch):
    monkeypatch.setattr(server, "ROUND_TICKS", 30)
    match, heard = server.Match(), [Listener() for _ in range(5)]
    pages = [match.join(x, "") for x in heard[:4]]
    assert sorted(x.last("seat") for x in heard[:3]) == [0, 1, 2] and heard[3].last("seat") is None
    match.leave(pages[0])
    match.advance()
    back = match.join(heard[4], heard[0].last("token"))
    assert (heard[4].last("seat"), heard[3].last("free")) == (heard[0].last("seat"), False)
    monkeypatch.setattr(server, "KEPT_SECONDS", -1)
    match.leave(back)
    match.advance()
    assert heard[3].last("free")
    match.hear(pages[3], '{"take": true}')
    assert heard[3].last("seat") == heard[0].last("seat")
    while not match.pause:
        match.advance()
    assert heard[1].last("winner") == 0  # whose army has the one unit more
    for _ in range(server.PAUSE_TICKS):
        match.advance()
    assert (heard[1].last("round"), match.game.tick) == (2, 0)
