"""Reading what a browser or LaTeX has put on paper."""

import re
import unicodedata

import pypdfium2


def squeezed(text):
    """Without the spaces, line breaks and hyphens that a layout is free to choose."""
    return re.sub(r"[\s\-\ufffe\x02]", "", text)


def pdf_text(pdf):
    """Only what lies on a page."""
    text = "\n".join(page.get_textpage().get_text_bounded() for page in pypdfium2.PdfDocument(pdf))
    return re.sub("[ﬀ-ﬄ]", lambda ligature: unicodedata.normalize("NFKC", ligature[0]), text)


def headings_broken_in(printed, headings):
    """The words of the `headings` that are printed somewhere with a line break inside them."""
    printed = re.sub(r"\s*".join("Meansquarederror"), "", printed)  # a chart's upright label is read in pieces
    words = sorted(set(re.findall(r"[a-z]{4,}", " ".join(headings))))
    halves = ((word, rf"\b{word[:at]}\s*\n{word[at:]}\b") for word in words for at in range(1, len(word)))
    return [word for word, pattern in halves if re.search(pattern, printed)]
