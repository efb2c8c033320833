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

# Hebrew, Arabic and the other right-to-left scripts. A name in them may hold spaces, digits and a unit in brackets.
_RTL = "\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff"
_RTL_WORD = rf"[{_RTL}][{_RTL}\d_\u200c\u200d]*"
_RTL_NAME = re.compile(
    rf"\u2068[^\u2069]*\u2069|({_RTL_WORD}(?:[-./'\" \d]+{_RTL_WORD}| ?\([{_RTL}][{_RTL}\" ./]*\))*)"
)
_OURS = re.compile(r"[A-Za-z→←↔]")

_LATEX = str.maketrans(
    {character: "\\" + character for character in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}", "\n": " ", "\r": " "}
)


def isolated(text: str) -> str:
    """With each right-to-left name in Unicode isolates.

    A browser lays out two such names, and all between them, from the right: "a → b" would be seen as "b → a". Text
    with no word or arrow of ours in it is the user's alone, and keeps its own direction.
    """
    if text.isascii() or not _OURS.search(text):
        return text
    return _RTL_NAME.sub(lambda found: f"\u2068{found[1]}\u2069" if found[1] else found[0], text)


def escape_markdown(text: object) -> str:
    """For anything that Streamlit reads as Markdown: labels, options, captions, alerts. Line breaks are kept."""
    lines = (_REWRITTEN.sub(_WORD_JOINER, line.strip()) for line in isolated(str(text)).splitlines())
    return "  \n".join(_NUMBERED.sub(r"\1\\", _MARKUP.sub(r"\\\g<0>", line)) for line in lines)


def escape_plotly(text: object) -> str:
    """For Plotly's titles, ticks, legends and hover templates, which read tags, `%{...}` and `$...$`."""
    return html.escape(isolated(str(text)), quote=False).replace("%{", "%&#123;").replace("$", "&#36;")


def escape_latex(text: object) -> str:
    """For the inside of `\\text{...}`."""
    return str(text).translate(_LATEX)
