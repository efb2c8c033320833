"""Reads DAGitty's model code."""

import re
from dataclasses import dataclass, field

import networkx as nx

from pathmc_core.errors import Span
from pathmc_core.spec.tokens import mistake

MAX_LINKS = 5000
_QUOTED = r'"(?:[^"\\\n]|\\.)*+"'
_NAME = rf"{_QUOTED}|[\w.]++"
_PIECE = re.compile(
    rf"""(?P<skip>[\s;,]+|(?:{_NAME})\s*+=\s*+(?:{_NAME}))
    |(?P<link>[<@]?--?[>@]?)
    |(?P<name>{_NAME})
    |\{{(?P<group>(?:{_NAME}|[\s,;])*+)\}}
    |\[(?P<tags>(?:{_QUOTED}|[^]"])*+)\]
    |(?P<close>\}})""",
    re.VERBOSE,
)


@dataclass
class Drawing:
    """Each node of `arrows` has a set of `tags`, such as exposure or latent."""

    arrows: nx.DiGraph = field(default_factory=nx.DiGraph)
    covariances: list[tuple[str, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    links: int = 0

    def tagged(self, *tags: str) -> list[str]:
        return [name for name, own in self.arrows.nodes(data="tags", default=set()) if own.intersection(tags)]

    def join(self, lefts: list[str], link: str, rights: list[str]) -> None:
        self.links += len(lefts) * len(rights)
        if self.links > MAX_LINKS:
            raise mistake(f"This graph has over {MAX_LINKS:,} links. Paste a smaller one.", Span())
        for left, right in ((left, right) for left in lefts for right in rights):
            if link == "<->":
                self.covariances.append((left, right))
            elif link in ("->", "<-"):
                self.arrows.add_edge(*((left, right) if link == "->" else (right, left)))
            else:
                self.notes.append(f"{left} {link} {right}: left out. Links with no direction are not supported.")


def read_dagitty(text: str, position: int) -> Drawing:
    """The graph whose body starts at `position`, just inside its opening brace."""
    drawing = Drawing()
    link = ""
    last: list[str] = []
    untagged: list[str] = []
    while (piece := _PIECE.match(text, position)) and not (piece.lastgroup in ("close", "link") and link):
        kind = piece.lastgroup
        position = piece.end()
        if kind == "close":
            return drawing
        if kind == "link":
            link = piece["link"]
        elif kind == "tags":
            tags = set(re.findall(r"\w+", re.sub(_QUOTED, "", piece["tags"])))
            while untagged:
                drawing.arrows.nodes[untagged.pop()].setdefault("tags", set()).update(tags)
        elif kind in ("name", "group"):
            names = [_unquote(name) for name in re.findall(_NAME, piece[kind]) if name != '""']
            drawing.arrows.add_nodes_from(names)
            drawing.join(last if link else [], link, names)
            last = names
            untagged = list(names)
            link = ""
    raise mistake(
        "This DAGitty graph cannot be read from here on. Copy its model code again, from dag { to the last }.",
        Span(position, min(position + 1, len(text))),
    )


def _unquote(name: str) -> str:
    return re.sub(r"\\(.)", r"\1", name[1:-1]) if name.startswith('"') else name
