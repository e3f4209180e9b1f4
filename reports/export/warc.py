"""Exports stored responses as a WARC 1.1 archive."""

import io
import re
from http.client import responses

from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from crawlyard.frontier.content.archive import kept_responses, require_kept_bodies
from crawlyard.runtime.files import replacing
from crawlyard.runtime.version import DEFAULT_USER_AGENT

# Bodies are stored decoded, so these headers no longer describe them.
_RENAMED = {"content-encoding", "content-length", "transfer-encoding"}


def _as_ascii(value: str) -> str:
    """Percent-escapes the bytes of a header that are not ASCII. warcio would encode them twice, and escape `/` too."""
    return re.sub("[\x80-\xff]", lambda byte: f"%{ord(byte[0]):02X}", value)


def write_warc(path: str | None, crawl_id: int) -> None:
    require_kept_bodies(crawl_id)
    with replacing(path) as file:
        writer = WARCWriter(file, gzip=(path or "").lower().endswith(".gz"), warc_version="1.1")
        writer.write_record(writer.create_warcinfo_record("", {"software": DEFAULT_USER_AGENT}))
        for chunk in kept_responses(crawl_id, as_rendered=False):
            for row in chunk:
                body = row["body"] or b""
                headers = [
                    (f"X-Archive-Orig-{name}" if name.lower() in _RENAMED else name, _as_ascii(text))
                    for name, text in row["headers"]
                ]
                status_line = f"{row['status']} {responses.get(row['status'], 'Unknown')}"
                about = {"WARC-Date": row["fetched_at"].strftime("%Y-%m-%dT%H:%M:%S.%fZ")}
                if row["body"] is None and row["size"] != 0:
                    about["WARC-Truncated"] = "unspecified"  # only the headers were downloaded
                headers.append(("Content-Length", str(len(body))))
                http = StatusAndHeaders(status_line, headers, protocol="HTTP/1.1")
                record = writer.create_warc_record(
                    row["url"], "response", io.BytesIO(body), len(body), warc_headers_dict=about, http_headers=http
                )
                writer.write_record(record)
