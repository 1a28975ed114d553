"""Reads an HTML page back, as a browser would."""

from base64 import b64decode
from html.parser import HTMLParser


class ParsedPage(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.texts = set(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        if self.lasttag != "style" and data.strip():
            self.texts.append(data.strip())

    @property
    def text(self):
        return " ".join(self.texts)

    @property
    def charts(self):
        return [b64decode(link.partition(",")[2]).decode() for link in self.links]

    @property
    def stands_alone(self):
        is_embedded = all(link.startswith("data:image/svg+xml") for link in self.links)
        return is_embedded and not self.tags & {"script", "link", "iframe"}
