"""Chooses how a lost login is detected."""

from crawlyard.crawling.http.client import Client
from crawlyard.crawling.policy.unsafe import ActionRules

from .prompt_session import CrawlHistory, PromptSession
from .selector_session import SelectorSession
from .session import Session


def new_session(client: Client, domain: str, start_url: str, rules: ActionRules, history: CrawlHistory) -> Session:
    """Returns the login session for a domain, which uses the --logged-in selector if there is one."""
    options = client.credentials.options
    common = client, options, rules, client.credentials.sign_in_link(domain)
    return SelectorSession(*common, start_url) if options.logged_in else PromptSession(*common, history)
