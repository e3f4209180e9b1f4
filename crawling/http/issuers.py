"""Finds the intermediate certificates that a server should have sent, at the URLs that its certificates give."""

import contextlib
import ssl
import threading
import warnings
from collections.abc import Callable
from functools import lru_cache

import requests
from cachetools import TTLCache, cached
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, pkcs7
from cryptography.utils import CryptographyDeprecationWarning
from cryptography.x509.oid import AuthorityInformationAccessOID
from cryptography.x509.verification import Criticality, ExtensionPolicy, PolicyBuilder, Store, VerificationError

from crawlyard.crawling.policy.urls import normalise, resolve

from .addresses import as_address

Get = Callable[[str, dict[str, str]], requests.Response]  # takes a URL and headers

MAX_DOWNLOADS = 4
_MAX_REDIRECTS = 3
_MAX_BYTES = 65_536
_CACHE_SECONDS = 3600
_UNREADABLE = (ValueError, x509.InvalidVersion, x509.DuplicateExtension, x509.UnsupportedGeneralNameType)
# The library's default policies are stricter than browsers, for example about key identifiers.
_AUTHORITY_POLICY = ExtensionPolicy.permit_all().require_present(x509.BasicConstraints, Criticality.AGNOSTIC, None)
_SERVER_POLICY = ExtensionPolicy.permit_all().require_present(x509.SubjectAlternativeName, Criticality.AGNOSTIC, None)


def complete_chain(sent: str, host: str, context: ssl.SSLContext, get: Get) -> str | None:
    """Returns the PEM certificates that link the host's certificate to a root that `context` trusts, or None.

    `sent` is the server's own PEM chain, and `get` sends an anonymous request.
    Anyone can publish a certificate, so nothing is returned unless the whole chain is valid for this host.
    """
    if not (known := _certificates_in(sent.encode())):
        return None
    tried: set[str] = set()
    while len(tried) < MAX_DOWNLOADS:
        # The last certificate is the most likely to be the one whose issuer is missing.
        untried = (url for certificate in reversed(known) for url in _issuer_urls(certificate) if url not in tried)
        if not (url := next(untried, None)):
            break
        tried.add(url)
        with contextlib.suppress(Exception):  # However it fails, the page keeps its original certificate error.
            known += _download(url, get)
        if chain := _valid_chain(known[0], known[1:], host, context):
            return "".join(certificate.public_bytes(Encoding.PEM).decode() for certificate in chain[1:])
    return None


@cached(TTLCache(1000, _CACHE_SECONDS), key=lambda url, _: url, lock=threading.Lock())
def _download(url: str, get: Get) -> list[x509.Certificate]:
    """Returns the certificates at a URL, or raises an error. Many sites share one authority, so they are cached."""
    for _ in range(_MAX_REDIRECTS + 1):
        with get(url, {"Accept": "*/*", "Accept-Encoding": "identity"}) as response:
            if not (target := response.is_redirect and resolve(url, response.headers["location"])):
                if certificates := _certificates_in(response.raw.read(_MAX_BYTES, decode_content=False)):
                    return certificates
                break
        url = target
    raise ValueError("there is no certificate at the issuer's URL")


def _valid_chain(
    leaf: x509.Certificate, intermediates: list[x509.Certificate], host: str, context: ssl.SSLContext
) -> list[x509.Certificate] | None:
    builder = PolicyBuilder().store(_roots(context))
    builder = builder.extension_policies(ca_policy=_AUTHORITY_POLICY, ee_policy=_SERVER_POLICY)
    try:
        name = x509.IPAddress(address) if (address := as_address(host)) else x509.DNSName(host.rstrip("."))
        return builder.build_server_verifier(name).verify(leaf, intermediates)
    except (VerificationError, ValueError):
        return None


@lru_cache(maxsize=16)
def _roots(context: ssl.SSLContext) -> Store:
    # Some old roots break newer rules, and each would cause a warning.
    with warnings.catch_warnings(action="ignore", category=CryptographyDeprecationWarning):
        return Store([root for der in context.get_ca_certs(binary_form=True) for root in _certificates_in(der)])


def _issuer_urls(certificate: x509.Certificate) -> list[str]:
    """Lists where a certificate says that its issuer's certificate is. Browsers use only http:// URLs."""
    try:
        entries = certificate.extensions.get_extension_for_class(x509.AuthorityInformationAccess).value
    except (x509.ExtensionNotFound, *_UNREADABLE):
        return []
    issuers = (each for each in entries if each.access_method == AuthorityInformationAccessOID.CA_ISSUERS)
    urls = (normalise(str(each.access_location.value)) for each in issuers)
    return [url for url in urls if url and url.startswith("http:")]


def _certificates_in(content: bytes) -> list[x509.Certificate]:
    """Reads certificates in any of the formats in which authorities publish them: DER, PEM or PKCS #7."""
    with contextlib.suppress(*_UNREADABLE):
        return [x509.load_der_x509_certificate(content)]
    for load in (x509.load_pem_x509_certificates, pkcs7.load_der_pkcs7_certificates):
        with contextlib.suppress(*_UNREADABLE):
            return load(content)
    return []
