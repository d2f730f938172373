"""`motelite report` writes one page that needs no network, and in which names stay text."""

import html
import json
import os
import re
import shutil
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from motelite.interpreter.tools import make_report
from motelite.models import dataset_path
from tests.support.builder import Graph, Op, Tensor, build, constant

NAME = "<img src='//x.invalid/a'><script>document.title = 1</script>{{ 6 * 7 }}"


def residual():
    x, first, second, y = (Tensor("int8", (1, 100), 0.1, name=NAME) for _ in range(4))
    ops = [Op("RELU", [x], [first]), Op("ABS", [first], [second]), Op("ADD", [x, second], [y], {})]
    return build(Graph(ops))


def text_of(page):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", page)).split())


@pytest.fixture
def browser(tmp_path):
    webdriver = pytest.importorskip("selenium.webdriver")
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("needs Debian's chromium and chromium-driver")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    options.set_capability("goog:loggingPrefs", {"performance": "ALL", "browser": "ALL"})
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync"
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags += " no-sandbox"  # Chromium does not start as root with its sandbox.
    for flag in flags.split():
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


def test_a_browser_opens_an_op_and_asks_the_network_for_nothing(cli, browser):
    assert cli("report", "digits_int8", "--against", "digits_float", "-o", "a.html").status == 0
    Path("names.html").write_text(make_report(residual()).html, "utf-8")
    browser.set_window_size(500, 900)
    for page, op, shown in ("a.html", 1, "multiplier"), ("names.html", 3, NAME):
        browser.get_log("performance")
        browser.get(Path(page).resolve().as_uri())
        details = browser.find_elements("tag name", "details")[op]
        assert shown not in details.text
        details.find_element("tag name", "summary").click()
        assert shown in details.text
        events = (json.loads(each["message"])["message"] for each in browser.get_log("performance"))
        urls = [x["params"]["request"]["url"] for x in events if x["method"].endswith("WillBeSent")]
        assert {url.partition(":")[0] for url in urls} - {"data"} == {"file"}
        assert not browser.get_log("browser")  # The page's policy would log what it blocked.
        assert browser.execute_script("return document.body.scrollWidth <= innerWidth")


def test_the_figures_are_those_of_the_other_commands(cli):
    cli("report", "digits_int8", "--against", "digits_float", "-o", "page.html")
    text = text_of(Path("page.html").read_text("utf-8"))
    arena = cli("arena", "digits_int8", "--target", "cortex-m4", "--json").json["sufficient_bytes"]
    compiled = cli("compile", "digits_int8", "--target", "cortex-m4", "-o", "c", "--json").json
    assert f"cortex-m4 runs {arena:,} runs {compiled['arena_bytes']:,}" in text
    assert (
        f"accuracy {cli('eval', 'digits_int8', '--json').json['metrics']['accuracy']:.2%}" in text
    )
    assert "over 360 samples" in text and "its SNR is" in text


def test_ranges_and_clipping_are_in_real_units():
    rows = np.tile(np.linspace(-2, 10, 100), (300, 1))
    page = make_report(residual(), rows).html
    clipped = np.mean(2 * np.rint(rows * 10) >= 127)
    assert f"Tensor 3 ran from -2 to 12.7. {clipped:.2%} of its values" in text_of(page)
    assert "<script" not in page and html.escape(NAME[:4]) in page


def test_unreadable_samples_are_counted_and_are_not_called_an_error_of_quantization():
    rows = np.load(dataset_path("digits_int8"))["x"][:60].astype(np.float32)
    rows[3] = np.nan
    with pytest.warns(UserWarning, match="unreadable"):
        text = text_of(make_report("digits_int8", rows, against="digits_float").html)
    assert "without its 1 unreadable sample, that is healthy" in text


def test_a_huge_constant_value_and_random_input(cli):
    x, y = Tensor("float32", (2,)), Tensor("float32", (2,))
    Path("a.tflite").write_bytes(build(Graph([Op("ADD", [x, constant([-3e38])], [y], {})])))
    assert cli("report", "a.tflite", "--seed", 1, "-o", "a.html").status == 0
    text = text_of(Path("a.html").read_text("utf-8"))
    assert "from -3e+38 to -3e+38" in text and "data: random input" in text


def test_only_a_connection_that_skips_an_op_has_a_lane():
    rows = make_report(residual()).html.split('<div class="row')[1:]
    lanes = [re.findall('<u class="(start|pass|end)"', row) for row in rows]
    assert lanes == [["start"], ["pass"], ["pass"], ["end"]]


def test_a_model_that_tflm_cannot_run_says_why():
    x, y = Tensor("float32", (2,)), Tensor("float32", (2,))
    text = text_of(make_report(build(Graph([Op("POW", [x, x], [y])]))).html)
    assert "TFLM cannot run it op 0 (POW)" in text


def test_a_notebook_shows_the_same_page():
    report = make_report(residual())
    assert html.unescape(re.search('srcdoc="([^"]*)"', report._repr_html_())[1]) == report.html


def test_a_failure_keeps_the_old_page(cli):
    Path("page.html").write_text("old")
    assert cli("report", "digits_int8", "missing.npz", "-o", "page.html").status == 2
    assert Path("page.html").read_text() == "old"


@pytest.mark.slow
def test_a_thousand_ops_can_be_mailed():
    values = [Tensor("int8", (1, 64), 0.1) for _ in range(1001)]
    model = build(Graph([Op("ADD", [x, values[0]], [y], {}) for x, y in pairwise(values)]))
    page = make_report(model, np.zeros((2, 64))).html
    assert page.count("<details>") == 1001 and len(page) < 4_000_000
