"""Runs trafilatura with its default settings on the gzipped pages that standard input lists, one path on each line.

For each page, it prints the text and the CPU seconds as a line of JSON.
"""

import gzip
import json
import sys
import time
from pathlib import Path

import trafilatura

for path in sys.stdin.read().splitlines():
    html = gzip.decompress(Path(path).read_bytes()).decode(errors="replace")
    started = time.process_time()
    text = trafilatura.extract(html) or ""
    print(json.dumps([text, time.process_time() - started]))
