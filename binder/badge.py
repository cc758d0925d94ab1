"""Put the Binder launch badge in the README. Run it once the repository has a public address.

python binder/badge.py https://github.com/OWNER/NAME
"""

import argparse
import re
from pathlib import Path
from urllib.parse import quote

README = Path(__file__).resolve().parents[1] / "README.md"
BADGE = "[![Launch the tutorials on Binder](https://mybinder.org/badge_logo.svg)]"


def launch_link(address: str, ref: str = "HEAD") -> str:
    github = re.fullmatch(r"https://github\.com/([^/]+/[^/]+?)(?:\.git)?/?", address)
    source = f"gh/{github[1]}" if github else f"git/{quote(address, safe='')}"
    return f"https://mybinder.org/v2/{source}/{quote(ref, safe='')}?urlpath=lab/tree/tutorials/index.ipynb"


def with_badge(readme: str, link: str) -> str:
    """`readme` with the badge under its title, in place of an earlier one."""
    title, _, rest = re.sub(rf"\n{re.escape(BADGE)}.*\n", "", readme).partition("\n")
    return f"{title}\n\n{BADGE}({link})\n{rest}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("address", help="the repository's public https address")
    parser.add_argument("--ref", default="HEAD", help="a tag or commit, so that a later push does not cause a rebuild")
    arguments = parser.parse_args()
    link = launch_link(arguments.address, arguments.ref)
    README.write_text(with_badge(README.read_text("utf-8"), link), "utf-8")
    print(link)
