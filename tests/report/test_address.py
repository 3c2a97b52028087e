"""A link, a reload and Back keep what the report shows."""

from tests.report.made_up import with_runs

VIEW = """() => ({
  text: [position, missing, detail, runs].map((part) => part.checkVisibility() && part.innerText),
  pressed: [...document.querySelectorAll("[aria-pressed=true]")].map((button) => button.textContent),
  controls: [...document.querySelectorAll("select, input")].map((each) => each.checked || each.value),
})"""
RUNS = {"short": [("training.epochs=1", 1)], "seeds": [("", 3)]}


def test_every_view_survives_a_link_a_reload_back_and_forward(visit, browser, contents):
    page = visit(with_runs(contents, RUNS))
    steps = [
        lambda: page.click("#next"),
        lambda: page.click("#supporters button:text('2')"),
        lambda: page.check("#suggest input"),
        lambda: page.click("button[value=mrin]"),
        lambda: page.select_option("[name=order]", "lowest"),
        lambda: page.locator("#list button").first.press("ArrowDown"),
        lambda: page.click("[data-evaluation=explainability] a:text('seeds-2')"),
        lambda: page.select_option("[name=evaluation]", "labelling_error"),
        lambda: page.click("button[value=errors]"),
        lambda: page.locator("[name=search]").press_sequentially("false"),
        lambda: page.select_option("[name=outcome]", "scored"),
        lambda: page.click("button[value=influence]"),
        lambda: page.click("#opponents button:text('1')"),
    ]
    seen = [(page.url, page.evaluate(VIEW))]
    for step in steps:
        step()
        seen.append((page.url, page.evaluate(VIEW)))
        assert seen[-1][1] != seen[-2][1]

    def settled(view):
        return page.wait_for_function(f"view => JSON.stringify(({VIEW})()) === JSON.stringify(view)", arg=view)

    for url, view in reversed(seen[:-1]):
        page.go_back()
        assert settled(view) and page.url == url
    page.evaluate("steps => history.go(steps)", len(steps))
    assert settled(seen[-1][1])
    page.reload()
    assert page.evaluate(VIEW) == seen[-1][1]
    colleague = browser.new_page()
    for url, view in seen[4], seen[-1]:
        colleague.goto("about:blank")
        colleague.goto(url)
        assert colleague.evaluate(VIEW) == view
    assert colleague.evaluate("Math.abs(explorer.getBoundingClientRect().top) < 30")
    colleague.close()


def test_the_menu_keeps_the_view(visit, contents):
    page = visit(with_runs(contents, RUNS), address="#run=seeds-3")
    page.click("#next")
    view = page.evaluate(VIEW)
    copied = page.evaluate("document.querySelector('nav a:nth-last-child(2)').href")
    page.click("nav a:text('Training')")
    assert page.url == copied
    assert page.evaluate("Math.abs(training.getBoundingClientRect().top) < 30")
    page.reload()
    assert page.evaluate(VIEW) == view
    page.evaluate("history.scrollRestoration = 'manual'")  # as on a forced reload in Firefox
    page.reload()
    page.wait_for_function("Math.abs(training.getBoundingClientRect().top) < 30")


def test_a_plain_anchor_still_leads_to_its_section(visit, contents):
    page = visit(contents, address="#training")
    assert page.evaluate("Math.abs(training.getBoundingClientRect().top) < 30")


def test_a_link_to_what_is_not_there_says_so(visit, contents):
    page, first = visit(with_runs(contents, RUNS)), contents.explanations[0].instance
    for address, named, hidden in [
        ("example=<i>gone", "<i>gone", "#example"),
        (f"study=other&example={first}", "other", "#example"),
        (f"view=errors&example={first}&object=Coin+at+99,+9", "Coin at 99, 9", "#example"),
        (f"example={first}&rank=99", "rank 99", "#nothing"),
        (f"example={first}&method=constructor", "method constructor", "#nothing"),
        (f"of=lost&example={first}", "run lost", "#example"),
        ("run=gone", "run gone", "#run h3"),
    ]:
        page.evaluate("address => location.hash = address", address)
        page.locator("[role=alert]:visible", has_text=named).wait_for()
        assert page.locator(f"{hidden}:visible").count() == 0
