"""Builds the request headers that carry credentials."""

import base64

from crawlyard.crawling.options.model import CrawlOptions


def basic_authorization(user_and_password: str) -> str:
    return "Basic " + base64.b64encode(user_and_password.encode()).decode()


def credential_headers(options: CrawlOptions) -> dict[str, str]:
    """Builds the headers for --header, --auth and --cookie. Text is sent as its UTF-8 bytes."""
    headers = {name.title(): value.strip() for name, _, value in (line.partition(":") for line in options.header)}
    if options.auth:
        headers["Authorization"] = basic_authorization(options.auth)
    if cookies := [*filter(None, [headers.get("Cookie")]), *options.cookie]:
        headers["Cookie"] = "; ".join(cookies)
    return {name: value.encode().decode("latin-1") for name, value in headers.items()}


def overridden(headers: dict[str, str], others: dict[str, str]) -> dict[str, str]:
    """Replaces each header that is also in `others`, except that cookies of different names are all kept."""
    if "Cookie" not in headers or "Cookie" not in others:
        return headers | others
    cookies = (cookie.strip() for each in (headers, others) for cookie in each["Cookie"].split(";"))
    return headers | others | {"Cookie": "; ".join({cookie.partition("=")[0]: cookie for cookie in cookies}.values())}
