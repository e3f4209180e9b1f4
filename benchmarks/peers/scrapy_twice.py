"""Two processes of the tuned Scrapy, each with half of the seeds and an output file of its own."""

import subprocess
import sys
from pathlib import Path

from task import FOLLOWS, OUTPUT, SEEDS

spider = Path(__file__).with_name("scrapy_tuned.py")
halves = [subprocess.Popen([sys.executable, spider, f"{OUTPUT}.{half}", FOLLOWS, *SEEDS[half::2]]) for half in (0, 1)]
sys.exit(max(half.wait() for half in halves))
