"""Keep users' text as text wherever a renderer would read markup in it."""

import html
import re

# Backslashes stop Markdown proper. Streamlit then rewrites the plain text that is left (links, emoji and icon
# shortcodes, arrows and dashes), which only an invisible word joiner inside the pattern prevents.
# Screen readers get a widget's label with its backslashes, so only what can be markup where it stands has one.
_MARKUP = re.compile(r"[\\`*\[\]<>~$|#!{}]|&(?! )|:(?! )|(?<![^\W_])_|_(?![^\W_])|^[-+=:]")
_NUMBERED = re.compile(r"^(\d+)(?=[.)]( |\t|$))")
_REWRITTEN = re.compile(r"(?<=[:@])(?=\S)|(?<=www)(?=\.)|(?<=[-<>~])(?=[->=])", re.IGNORECASE)
_WORD_JOINER = "\u2060"

_LATEX = str.maketrans(
    {character: "\\" + character for character in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}", "\n": " ", "\r": " "}
)


def escape_markdown(text: object) -> str:
    """For anything that Streamlit reads as Markdown: labels, options, captions, alerts. Line breaks are kept."""
    lines = (_REWRITTEN.sub(_WORD_JOINER, line.strip()) for line in str(text).splitlines())
    return "  \n".join(_NUMBERED.sub(r"\1\\", _MARKUP.sub(r"\\\g<0>", line)) for line in lines)


def escape_plotly(text: object) -> str:
    """For Plotly's titles, ticks, legends and hover templates, which read tags, `%{...}` and `$...$`."""
    return html.escape(str(text), quote=False).replace("%{", "%&#123;").replace("$", "&#36;")


def escape_latex(text: object) -> str:
    """For the inside of `\\text{...}`."""
    return str(text).translate(_LATEX)
