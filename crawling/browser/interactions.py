"""Waits for an element (--wait-for), and clicks a "Load more" button (--click).

Neither ever fails a page. If one stops early, the page is marked as incomplete, and a note for its `detail` says why.
"""

from collections import Counter
from typing import NamedTuple

from playwright.async_api import Page

from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.crawling.policy.urls import without_secrets
from crawlyard.runtime.wording import plural

from .visit import Visit, html_of

# Most pages of a site lack the element, so these waits are short. They do not count the time that requests take.
ELEMENT_SECONDS = 5  # for the element of --wait-for
CLICK_SECONDS = 3  # for a click to add something, and for the button to be enabled again
DISABLED_SECONDS = 7  # in addition, if the button is still visible but disabled, because it may be loading
_SETTLE_SECONDS = 1  # after each click; some pages, such as those with a clock, never stop changing
_CHANGING_LINES = 3  # such as the button's label and "Showing 20 of 85"

# Lists the elements that match a selector, including those in open shadow roots.
_FIND = """const find = (selector, root = document) => [
    ...root.querySelectorAll(selector),
    ...[...root.querySelectorAll('*')].flatMap(node => node.shadowRoot ? find(selector, node.shadowRoot) : []),
];"""
_FIND_BUTTON = """const button = find(selector).find(node => node.checkVisibility({visibilityProperty: true})
    && !node.closest(':disabled, [aria-disabled=true], [inert]') && !node.classList.contains('disabled'));"""
_IS_SUPPORTED = "selector => { try { document.querySelector(selector); return true; } catch { return false; } }"
_EXISTS = f"selector => {{ {_FIND} return find(selector).length > 0; }}"
_IS_VISIBLE = f"selector => {{ {_FIND} return find(selector).some(node => node.checkVisibility()); }}"
_CAN_CLICK = f"selector => {{ {_FIND} {_FIND_BUTTON} return Boolean(button); }}"
# The events go straight to the element, because a real click would land on any cookie banner that covers it.
_CLICK = f"""selector => {{ {_FIND} {_FIND_BUTTON}
    button?.scrollIntoView({{behavior: 'instant', block: 'center'}});
    for (const type of ['pointerdown', 'mousedown', 'pointerup', 'mouseup', 'click'])
        button?.dispatchEvent(new PointerEvent(type, {{bubbles: true, cancelable: true, composed: true, view: window}}));
}}"""
_CONTENT = f"() => {{ {_FIND} return [location.href, find('*').length, document.body?.innerText ?? '']; }}"


class _Content(NamedTuple):
    """What a page shows at one moment."""

    url: str
    element_count: int
    lines: Counter[str]

    def is_larger_than(self, earlier: "_Content") -> bool:
        return self.element_count > earlier.element_count or self.lines.total() > earlier.lines.total()

    def is_another_page_than(self, earlier: "_Content") -> bool:
        """Checks whether an app has changed its route. A growing list may change the URL too, but keeps its text."""
        lost = (earlier.lines - self.lines).total()
        return self.url != earlier.url and lost > min(_CHANGING_LINES, earlier.lines.total() / 2)


class _Stop(NamedTuple):
    """Why clicking has ended. `is_early` means that the list probably has more to show."""

    cause: str | None
    is_early: bool = False


_END_OF_LIST = _Stop(None)


async def _content_of(page: Page) -> _Content:
    url, element_count, text = await page.evaluate(_CONTENT)
    return _Content(url, element_count, Counter(filter(str.strip, text.splitlines())))


async def _is_supported(page: Page, visit: Visit, flag: str, selector: str) -> bool:
    """Checks that the browser accepts a selector. The HTML parser, which validated it, has a few extensions."""
    if not (is_supported := bool(await page.evaluate(_IS_SUPPORTED, selector))):
        visit.notes.append(f"{flag} was ignored, because the browser does not support its selector")
    return is_supported


async def wait_for_element(page: Page, visit: Visit, selector: str, deadline: float) -> bool:
    """Waits until an element matches the selector, and returns whether one did."""
    if visit.moved_to or not await _is_supported(page, visit, "--wait-for", selector):
        return False
    if await visit.wait_until(lambda: page.evaluate(_EXISTS, selector), ELEMENT_SECONDS, deadline):
        return True
    note = "no element matched --wait-for"
    if visit.clock() >= deadline:
        visit.is_incomplete, note = True, f"{note} within --timeout"
    elif visit.outage:
        visit.is_incomplete, note = True, f"{note}, and {visit.outage}"
    visit.notes.append(note)
    return False


async def click_repeatedly(page: Page, visit: Visit, options: CrawlOptions, deadline: float) -> str:
    """Clicks the element of --click for as long as that adds to the page, and returns the HTML."""
    html, selector = await html_of(page), options.click or ""
    if not await _is_supported(page, visit, "--click", selector):
        return html
    clicker, clicks = _Clicker(page, visit, selector, deadline), 0
    stop = None if await clicker.can_click() else _END_OF_LIST
    while not stop:
        if clicks == options.max_clicks:
            stop = _Stop("it reached --max-clicks, so the page is incomplete", is_early=True)
        elif visit.clock() >= deadline:
            stop = _Stop("it reached --timeout, so the page may be incomplete", is_early=True)
        else:
            clicks += 1
            if (stop := await clicker.click()) and stop.cause:  # The page is kept as it was before this click.
                break
            if len((longer := await html_of(page)).encode(errors="replace")) > options.max_page_bytes:
                stop = _Stop("the page reached --max-bytes, so it is incomplete", is_early=True)
            else:
                html = longer
    visit.is_incomplete |= stop.is_early
    if stop.cause:
        visit.notes.append(f"--click stopped after {plural(clicks, 'click')}, because {stop.cause}")
    return html


class _Clicker:
    def __init__(self, page: Page, visit: Visit, selector: str, deadline: float) -> None:
        self._page, self._visit, self._selector, self._deadline = page, visit, selector, deadline

    async def can_click(self) -> bool:
        """Checks whether a matching element is visible and enabled."""
        return bool(await self._page.evaluate(_CAN_CLICK, self._selector))

    async def _is_disabled(self) -> bool:
        return bool(await self._page.evaluate(_IS_VISIBLE, self._selector)) and not await self.can_click()

    async def click(self) -> _Stop | None:
        """Clicks once, and waits for the content that this loads. Returns None if there may be more to load."""
        page, visit, deadline = self._page, self._visit, self._deadline
        before = await _content_of(page)

        async def has_finished() -> bool:
            if visit.click_led_to:
                return True
            return not visit.is_loading and await self.can_click() and (await _content_of(page)).is_larger_than(before)

        visit.begin_click()
        await page.evaluate(_CLICK, self._selector)
        await visit.settle(page, min(visit.clock() + _SETTLE_SECONDS, deadline))
        is_late = not await visit.wait_until(has_finished, CLICK_SECONDS, deadline) and visit.clock() >= deadline
        if await self._is_disabled() and not visit.has_failed_request:
            await visit.wait_until(has_finished, DISABLED_SECONDS, deadline)
        after = await _content_of(page)
        if target := visit.click_led_to or (after.is_another_page_than(before) and after.url):
            return _Stop(f"the element leads to another page, {without_secrets(target)[:200]}")
        if is_late:
            return None
        has_button, has_grown = await self.can_click(), after.is_larger_than(before)
        if visit.has_failed_request and not has_grown:
            return _Stop("a request failed, so the page may be incomplete", is_early=True)
        if has_button and not has_grown:
            return _Stop("the last click added nothing to the page")
        return None if has_button else _END_OF_LIST
