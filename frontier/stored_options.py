"""Splits a crawl's options into a public part and an encrypted part for storage, and joins them again."""

from typing import Any

from crawlyard.crawling.options.fields import CREDENTIALS
from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.runtime.encryption import HOW_TO_SET_A_KEY, decrypt, encrypt, has_key
from crawlyard.runtime.errors import UsageError

_DESCRIPTIONS = {
    "url_passwords": "the password in the URL",
    "env_proxies": "the password in http_proxy or https_proxy",
    "host_credentials": "the credentials under [hosts]",
}


def public_options(options: CrawlOptions) -> dict[str, Any]:
    """Returns all options except the secret ones, in the form in which they are stored."""
    return options.model_dump(exclude=set(CREDENTIALS))


def secret_options(options: CrawlOptions) -> dict[str, Any]:
    """Returns the secret options as they are stored. Raises UsageError if there is a secret but no encryption key."""
    values = options.model_dump(include=set(CREDENTIALS))
    # The user did not ask to store the proxy variables, so a proxy URL without a password does not require a key.
    if not (options.secret_names or (options.env_proxies and has_key())):
        return values
    if not has_key():
        secrets = ", ".join(_DESCRIPTIONS.get(name, "--" + name.replace("_", "-")) for name in options.secret_names)
        raise UsageError(f"An encryption key is required to store this crawl's secrets ({secrets}). {HOW_TO_SET_A_KEY}")
    return encrypt(values)


def stored_options(public: dict[str, Any], secret: dict[str, Any]) -> CrawlOptions:
    """Joins the two stored parts. Raises SecretKeyError if the secret part cannot be decrypted."""
    return CrawlOptions.from_stored(public | decrypt(secret))
