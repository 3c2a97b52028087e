"""Figures as PDF: the same drawing as the SVG, still vectors and text, and the same bytes on every run."""

import json
from functools import cache
from pathlib import Path

import matplotlib
import typst

_PAGES = b"""
#set document(date: none)
#set page(width: auto, height: auto, margin: 0pt)
#json(bytes(sys.inputs.pages)).map(svg => image(bytes(svg), format: "svg")).join(pagebreak())
"""


def to_pdf(*pages: str) -> bytes:
    """SVG documents, each as a page of its own size."""
    inputs = {"pages": json.dumps(pages)}
    # pdfLaTeX warns of a picture in any later version than 1.5.
    return typst.compile(_PAGES, sys_inputs=inputs, font_paths=_fonts(), pdf_standards=["1.5"], pdf_tags=False)


@cache
def _fonts() -> typst.Fonts:
    """The figures' own font, and the system's for names in scripts that it lacks."""
    return typst.Fonts(font_paths=[Path(matplotlib.get_data_path()) / "fonts" / "ttf"])
