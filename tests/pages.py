"""Checks shared by the tests of the published study and of a fresh run."""

import re
from html.parser import HTMLParser


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.text, self.tags = path.read_text(encoding="utf-8"), []
        self.feed(self.text)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))


def site_problems(site):
    """Remote assets, broken links, figures without alt text, and maths left as LaTeX."""
    pages = {path: Page(path) for path in site.glob("*.html")}
    problems = [] if site / "index.html" in pages else ["no front page"]
    for path, page in pages.items():
        for tag, attrs in page.tags:
            address = attrs.get("href") or attrs.get("src") or attrs.get("srcset") or ""
            file, _, anchor = address.partition("#")
            target = site / file.partition("?")[0] if file else path
            if "//" in address:
                problems += [f"remote asset {address}"] * (tag != "a")
            elif not target.is_file() or (anchor and f'id="{anchor}"' not in pages[target].text):
                problems.append(f"broken link {address} in {path.name}")
            if tag == "img" and not attrs.get("alt"):
                problems.append(f"no alt text for {address}")
        if "<details open" in page.text.partition("<article")[2]:
            problems.append(f"unfolded code in {path.name}")
        if "$" in re.sub(r"<(pre|code)\b.*?</\1>", "", page.text, flags=re.DOTALL):
            problems.append(f"raw LaTeX in {path.name}")
    for sheet in site.rglob("*.css"):
        problems += re.findall(r"""(?:url\(|@import )["']?(?:https?:)?//\S+""", sheet.read_text())
    return problems


def leaks(rendered):
    """Outputs that are logs, or that hold a path of the machine that ran them."""
    return [
        (path.name, found)
        for path in rendered.glob("[!.]*.ipynb")
        for found in re.findall(
            r'"output_type": "(?:stream|error|execute_result)"|site-packages|ipykernel_\d|/tmp/',
            re.sub(r'"image/png": "[^"]*"', "", path.read_text(encoding="utf-8")),
        )
    ]
