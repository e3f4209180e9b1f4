"""Serves requests from the folder of a built site, as a static host would."""

import io
import mimetypes
import re
from pathlib import Path
from urllib.parse import quote, unquote

import requests
import urllib3

from crawlyard.crawling.policy.urls import normalise, origin_of, target_of

_INDEXES = ("index.html", "index.htm")
# Search engines ask site owners to publish these files as proof of ownership. They are not pages.
_VERIFICATION_FILE = re.compile(
    r"(google[0-9a-f]+|yandex_[0-9a-f]+|naver[0-9a-f]+|pinterest-[0-9a-f]+|baidu_verify_.+)\.html"
)


def page_urls(folder: Path, base_url: str) -> list[str]:
    """Lists the URLs of a folder's HTML files, except hidden ones. An index file has the URL of its folder."""
    files = (path.relative_to(folder) for path in sorted(folder.rglob("*.htm*")) if path.suffix in (".html", ".htm"))
    urls = []
    for path in files:
        is_hidden = any(part.startswith(".") for part in path.parts) or _VERIFICATION_FILE.fullmatch(path.as_posix())
        if not is_hidden and _file_in(folder, path.as_posix()):
            name = path.as_posix().removesuffix(path.name if path.name in _INDEXES else "")
            urls.append(normalise(base_url + quote(name, safe="/!$&'()*+,;=:@", errors="surrogateescape")))
    return list(filter(None, urls))


def _file_in(folder: Path, name: str) -> Path | None:
    """Returns the file with this name, or None if it is missing or if `..` or a link leads outside the folder."""
    try:
        path = (folder / name).resolve()
        return path if path.is_relative_to(folder) and path.is_file() else None
    except (OSError, ValueError, RuntimeError):
        return None


def respond(folder: Path, base_url: str, url: str) -> requests.Response:
    """Returns the response for a URL. Other schemes and `www.` variants of the host redirect to the base URL's origin."""
    address, mark, query = url.partition("?")
    if origin_of(url) != origin_of(base_url):
        return _response(301, {"Location": origin_of(base_url) + target_of(url)})
    if not (address + "/").startswith(base_url):
        return _response(404, {})
    name = unquote(address[len(base_url) :], errors="surrogateescape")
    is_folder = address.endswith("/")
    for candidate in [name + index for index in _INDEXES] if is_folder else [name, f"{name}.html"]:
        if path := _file_in(folder, candidate):
            kind = mimetypes.guess_type(path.name)[0] or "application/octet-stream"
            return _response(200, {"Content-Type": kind, "Content-Length": str(path.stat().st_size)}, path)
    if not is_folder and any(_file_in(folder, f"{name or '.'}/{index}") for index in _INDEXES):
        return _response(301, {"Location": f"{address}/{mark}{query}"})
    return _response(404, {})


def _response(status: int, headers: dict[str, str], path: Path | None = None) -> requests.Response:
    response = requests.Response()
    response.status_code = status
    body = path.open("rb") if path else io.BytesIO()
    response.raw = urllib3.HTTPResponse(body, headers, status, preload_content=False)
    return response
