"""The page of //models/web in headless Chromium, against jax.jit."""

import functools
import http.server
import shutil
import threading

import jax
import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from models import cartpole
from tests.toolchains.programs import HERE

SITE = HERE / "web"


@pytest.fixture(scope="module")
def address():
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=SITE)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture(scope="module")
def page(address):
    with sync_playwright() as playwright:
        assert shutil.which("chromium"), "install Chromium: apt install chromium"
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        trouble = []
        for event in ("pageerror", "console"):
            page.on(event, lambda what: trouble.append(what))
        page.goto(address)
        expect(page.locator("#result")).to_contain_text("After one second", timeout=60_000)
        yield page
        assert trouble == []


def test_the_rollout_follows_jax(page):
    state = np.array([0.3, -0.1, 0.2, 0.4], "f4")
    forces = np.random.default_rng(0).normal(size=100).astype("f4")
    call = "async (inputs) => (await import('./page.js')).rollout(...inputs)"
    states = page.evaluate(call, [state.tolist(), forces.tolist()])
    np.testing.assert_allclose(states, jax.jit(cartpole.rollout)(state, forces), 1e-5, 1e-6)


def test_the_sliders_change_the_result_and_the_picture(page):
    picture = "document.querySelector('canvas').toDataURL()"
    before = page.evaluate(picture)
    page.fill("[name=angle]", "-0.25")
    page.fill("[name=force]", "2")
    state, forces = np.array([0, -0.25, 0, 0], "f4"), np.full(100, 2, "f4")
    position, angle, _, _ = jax.jit(cartpole.rollout)(state, forces)[-1]
    assert f"{position:.3f} m and the pole at {angle:.3f} rad" in page.inner_text("#result")
    assert page.evaluate(picture) != before


def test_the_module_is_under_60_kb():
    assert (SITE / "rollout.wasm").stat().st_size < 60_000
