"""Reading XML. `xml.etree` would expand a file's entities, so the tree is built from the parser under it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.parsers import expat

from ..errors import OrfError

MAX_ELEMENTS = 1_000_000


@dataclass(slots=True)
class Element:
    """An element, named without its namespace and in lower case."""

    tag: str
    attributes: dict[str, str]
    text: str = ""
    children: list[Element] = field(default_factory=list)

    def find_all(self, tag: str) -> Iterator[Element]:
        """The elements of this name at any depth, in the file's order. Nothing is looked for inside one of them."""
        tag, waiting = tag.casefold(), self.children[::-1]
        while waiting:
            element = waiting.pop()
            if element.tag == tag:
                yield element
            else:
                waiting += element.children[::-1]

    def find_text(self, *tags: str) -> str:
        """The text of the first element with the first of these names that occurs, or ""."""
        return next((element.text for tag in tags for element in self.find_all(tag)), "")


def parse_xml(content: bytes | str, name: str) -> Element:
    """An element that holds the document. `name` is for errors."""
    parser, path, texts, count = expat.ParserCreate(), [Element("", {})], [[""]], 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal count
        if (count := count + 1) > MAX_ELEMENTS:
            raise OrfError(f"{name} has more than {MAX_ELEMENTS:,} XML elements, which is more than can be read.")
        path.append(Element(tag.rpartition(":")[2].casefold(), attributes))
        path[-2].children.append(path[-1])
        texts.append([])

    def end(_: str) -> None:
        path.pop().text = "".join(texts.pop()).strip()

    def refuse(*_: object) -> None:
        raise OrfError(f"{name} defines XML entities, which are not read.")

    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler, parser.EntityDeclHandler = start, end, refuse
    parser.CharacterDataHandler = lambda text: texts[-1].append(text)
    try:
        parser.Parse(content, True)
    except (expat.ExpatError, LookupError, ValueError) as error:  # the last two for an unknown encoding
        raise OrfError(f"{name} is damaged or incomplete: {error}.") from error
    return path[0]
