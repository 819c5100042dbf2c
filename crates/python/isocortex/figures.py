"""Pictures, which show themselves in a notebook."""

import dataclasses
import html
import os
from pathlib import Path


@dataclasses.dataclass(frozen=True)
class Figure:
    """One drawing, as `isocortex show` makes it."""

    title: str
    caption: str
    svg: str = dataclasses.field(repr=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes it to an `.svg` file."""
        _write(path, ".svg", self.svg)

    def _repr_svg_(self) -> str:
        return self.svg


@dataclasses.dataclass(frozen=True)
class Page:
    """An HTML document that needs no network."""

    html: str = dataclasses.field(repr=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes it to an `.html` file."""
        _write(path, ".html", self.html)

    def _repr_html_(self) -> str:
        style = "width:100%;height:640px;border:0"
        sandbox = "allow-scripts allow-downloads"
        source = html.escape(self.html)
        return f'<div><iframe sandbox="{sandbox}" style="{style}" srcdoc="{source}"></iframe></div>'


def _write(path: str | os.PathLike[str], suffix: str, text: str) -> None:
    if Path(path).suffix.lower() != suffix:
        raise ValueError(f"expected a name that ends in `{suffix}`, not {os.fspath(path)!r}")
    Path(path).write_text(text, encoding="utf-8")
