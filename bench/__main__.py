import argparse
import pkgutil
import re
from importlib import import_module

from bench import suites
from bench.harness import HEADER, report

parser = argparse.ArgumentParser(prog="python -m bench", description="Time denscan beside its peers.")
parser.add_argument("suite", choices=[module.name for module in pkgutil.iter_modules(suites.__path__)])
parser.add_argument("-k", default="", metavar="REGEX", help="only the rows whose title matches")
parser.add_argument("--no-peers", action="store_true", help="time denscan alone")
options = parser.parse_args()

suite = import_module(f"bench.suites.{options.suite}")
print(HEADER)
for row in suite.rows():
    if re.search(options.k, row.title):
        print(report(row, with_peers=not options.no_peers), flush=True)
