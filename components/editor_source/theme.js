// Colours come from Streamlit's variables, so light and dark need no code.
import { EditorView } from "@codemirror/view";

const tint = (colour, percent) => `color-mix(in srgb, var(--st-${colour}-color) ${percent}%, transparent)`;
const border = "1px solid var(--st-border-color)";

export const theme = EditorView.theme({
  "&": { border, borderRadius: "var(--st-base-radius)", color: "var(--st-text-color)", fontSize: "0.95rem" },
  "&.cm-focused": { outline: "none", borderColor: "var(--st-primary-color)" },
  ".cm-scroller": { fontFamily: "var(--st-code-font)", lineHeight: "1.6", maxHeight: "30rem", borderRadius: "inherit" },
  ".cm-content, .cm-gutter": { minHeight: "13rem" },
  ".cm-content": { caretColor: "var(--st-text-color)", padding: "0.5rem 0", fontVariantLigatures: "none" },
  ".cm-gutters": { background: "var(--st-secondary-background-color)", color: tint("text", 60), border: "none" },
  ".cm-placeholder, .spec-comment": { color: tint("text", 62) },
  ".spec-relation": { color: "var(--st-blue-text-color)", fontWeight: "700" },
  ".spec-call": { color: "var(--st-blue-text-color)" },
  ".spec-label": { color: "var(--st-violet-text-color)" },
  ".spec-number, .spec-text": { color: "var(--st-green-text-color)" },
  ".cm-tooltip": { border, background: "var(--st-background-color)", color: "var(--st-text-color)" },
  ".cm-tooltip-autocomplete > ul > li[aria-selected]": { background: "var(--st-primary-color)", color: "white" },
  ".cm-lintRange-error": { backgroundColor: tint("red", 15) },
  ".cm-diagnostic": { maxWidth: "26rem" },
  ".cm-diagnosticAction, .spec-problem button": {
    font: "inherit",
    background: "var(--st-primary-color)",
    color: "white",
    border: "none",
    borderRadius: "var(--st-base-radius)",
    padding: "0.1rem 0.6rem",
    marginLeft: "0.5rem",
    cursor: "pointer",
  },
  ".cm-panels": { background: "none", color: "inherit", border: "none", zIndex: "auto" },
  ".spec-problems": { maxHeight: "11rem", overflowY: "auto", fontFamily: "var(--st-font)" },
  ".spec-problem": { padding: "0.4rem 0.7rem", borderTop: border, background: tint("red", 10), overflowWrap: "anywhere" },
});
