// The browser owns the text. The server replaces it only by sending a new revision.
import { acceptCompletion } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { forEachDiagnostic, setDiagnostics } from "@codemirror/lint";
import { Compartment, EditorState } from "@codemirror/state";
import { EditorView, keymap, lineNumbers, placeholder, showPanel } from "@codemirror/view";
import { completion, highlighting } from "./language.js";
import { theme } from "./theme.js";

const PAUSE_MS = 200;
const LONGEST_HOLD_MS = 2000;
const RESEND_MS = 3000;
const mounted = new WeakMap();
// By the editor's key, so that what was typed outlasts a page switch or a lost connection that the server missed it in.
const drafts = new Map();

// Typing that the server has not heard of also outlasts a reload, unless the saved text has changed meanwhile.
const storageKey = (key) => `draft ${key} ${location.search}`;
addEventListener("pagehide", () => {
  for (const [key, draft] of drafts) {
    if (draft.text !== draft.known) sessionStorage.setItem(storageKey(key), JSON.stringify(draft));
  }
});

function firstDraft({ key, revision, text }) {
  const left = JSON.parse(sessionStorage.getItem(storageKey(key)));
  sessionStorage.removeItem(storageKey(key));
  return { revision, text: left?.known === text ? left.text : text, known: text };
}

function diagnostic({ message, start, end, replacement }) {
  const apply = (view, from, to) => {
    view.dispatch({ changes: { from, to, insert: replacement }, selection: { anchor: from + replacement.length } });
    view.focus();
  };
  const shown = replacement?.trim();
  const name = !shown ? "Remove" : shown.length > 40 ? "Fix" : `${start === end ? "Add" : "Use"} ${shown}`;
  return { from: start, to: end, severity: "error", message, actions: replacement === null ? [] : [{ name, apply }] };
}

// Every problem in words under the text, since nobody hovers over a squiggle they have not noticed.
function problemList(view) {
  const dom = Object.assign(document.createElement("div"), { className: "spec-problems", role: "status" });
  function add(problem, from) {
    const row = dom.appendChild(Object.assign(document.createElement("div"), { className: "spec-problem" }));
    row.append(`Line ${view.state.doc.lineAt(from).number}: ${problem.message}`);
    for (const { name, apply } of problem.actions) {
      const button = row.appendChild(Object.assign(document.createElement("button"), { textContent: name }));
      button.onclick = () => forEachDiagnostic(view.state, (other, ...span) => other === problem && apply(view, ...span));
    }
  }
  let shown = [];
  function update() {
    const now = [];
    forEachDiagnostic(view.state, (problem, from) => now.push([problem, from]));
    if (now.length === shown.length && now.every(([problem], index) => problem === shown[index][0])) return;
    shown = now;
    dom.replaceChildren();
    for (const [problem, from] of now) add(problem, from);
  }
  return { dom, update };
}

class Editor {
  constructor({ parentElement, data }) {
    if (!drafts.has(data.key)) drafts.set(data.key, firstDraft(data));
    this.draft = drafts.get(data.key);
    this.undo = new Compartment();
    this.view = new EditorView({
      doc: this.draft.text,
      parent: parentElement,
      extensions: [
        lineNumbers(),
        this.undo.of(history()),
        highlighting,
        theme,
        completion(() => this.data),
        showPanel.of(problemList),
        placeholder("outcome ~ cause + another_cause"),
        EditorView.lineWrapping,
        EditorView.contentAttributes.of({ "aria-label": "Model" }),
        EditorState.languageData.of(() => [{ commentTokens: { line: "#" } }]),
        // Tab picks a suggestion if one is on show, and otherwise leaves the editor.
        keymap.of([{ key: "Tab", run: acceptCompletion }, ...defaultKeymap, ...historyKeymap]),
        EditorView.domEventObservers({ blur: () => this.flush() }),
        EditorView.updateListener.of((update) => update.docChanged && this.edited()),
      ],
    });
    // Streamlit cannot see into the shadow root, and would take letters for its own shortcuts.
    for (const kind of ["keydown", "keyup"]) this.view.dom.addEventListener(kind, (event) => event.stopPropagation());
    this.holdClick = this.holdClick.bind(this);
    document.addEventListener("click", this.holdClick, true);
  }

  // A page switch or a button would overtake the last keystrokes, so it waits until the server has them.
  holdClick(event) {
    if (!this.view.dom.isConnected) return document.removeEventListener("click", this.holdClick, true);
    const target = event.target.closest?.('[data-testid="stPageLink"] a, [data-testid="stButton"] button');
    if (!target || !event.isTrusted || event.ctrlKey || event.metaKey || this.draft.text === this.draft.known) return;
    event.preventDefault();
    event.stopPropagation();
    this.flush();
    this.held = target;
    setTimeout(() => this.releaseClick(), LONGEST_HOLD_MS);
  }

  releaseClick() {
    this.held?.click();
    this.held = null;
  }

  edited() {
    this.draft.text = this.view.state.doc.toString();
    this.problems = null;
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.flush(), PAUSE_MS);
  }

  flush() {
    clearTimeout(this.timer);
    const { revision, text } = this.draft;
    if (text === this.sent) return this.showProblems();
    this.sent = text;
    this.send("typed", { revision, text, at: Date.now() });
    // Streamlit drops what is sent while it is disconnected.
    clearTimeout(this.retry);
    this.retry = setTimeout(() => {
      if (!this.view.dom.isConnected || this.draft.text === this.draft.known) return;
      this.sent = null;
      this.flush();
    }, RESEND_MS);
  }

  receive({ data, setStateValue }) {
    const { draft, view } = this;
    const first = !this.data;
    Object.assign(this, { data, send: setStateValue });
    const replaced = data.revision !== draft.revision;
    // A new revision of the text that was last heard of is a restarted server, which has typing to catch up on.
    const ahead = data.text === draft.known && draft.text !== draft.known;
    Object.assign(draft, { revision: data.revision, known: data.text });
    if (replaced && !ahead) {
      view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert: data.text } });
      // Undo must not bring one model's text into another.
      view.dispatch({ effects: this.undo.reconfigure([]) });
      view.dispatch({ effects: this.undo.reconfigure(history()) });
    }
    if (first || replaced) {
      this.sent = data.text;
      this.flush();
    }
    this.showProblems();
    if (draft.text === draft.known) this.releaseClick();
  }

  showProblems() {
    const problems = JSON.stringify(this.data.problems);
    if (this.data.text !== this.draft.text || problems === this.problems) return;
    this.problems = problems;
    this.view.dispatch(setDiagnostics(this.view.state, this.data.problems.map(diagnostic)));
  }
}

export default function render(component) {
  const { parentElement } = component;
  if (!mounted.has(parentElement)) mounted.set(parentElement, new Editor(component));
  mounted.get(parentElement).receive(component);
}
