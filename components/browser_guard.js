// What the server cannot do for a page: keep stray clicks from it, and tell it what the page shows after a restart.
const LONGEST_HOLD_MS = 2000;
const BUTTONS = '[data-testid="stButton"] button, [data-testid="stFormSubmitButton"] button';
const LINKS = '[data-testid="stPageLink"] a';

const shownVersion = () => document.querySelector("[data-project-version]")?.dataset.projectVersion;

function swallow(event) {
  event.preventDefault();
  event.stopPropagation();
}

// By the second click of a double click, another row's button may lie under the pointer.
function ignoreSecondClicks() {
  const ignore = (event) =>
    event.detail > 1 && event.target.closest?.(BUTTONS) && !event.target.closest(".st-key-history") && swallow(event);
  document.addEventListener("click", ignore, true);
}

// Leaving a field sends its text, and a page switch that followed at once would overtake it.
function holdLinksForText() {
  let edited = null;
  document.addEventListener("input", ({ target }) => {
    if (target.matches?.(':is(textarea, input:not([role="combobox"]))') && target.closest('[class*="st-key-saved-"]')) {
      edited = { from: shownVersion() };
    }
  });
  const hold = (event) => {
    const link = event.target.closest?.(LINKS);
    if (!link || !edited || event.ctrlKey || event.metaKey) return;
    const [{ from }, deadline] = [edited, Date.now() + LONGEST_HOLD_MS];
    edited = null;
    if (shownVersion() !== from) return;
    swallow(event);
    const release = () => (shownVersion() !== from || Date.now() > deadline ? link.click() : setTimeout(release, 30));
    release();
  };
  document.addEventListener("click", hold, true);
}

// Streamlit reconnects without a run, so a new server would first hear of the page through an edit that it cannot place.
function reportOnReconnecting(guard) {
  const report = () => guard.send("shown", { version: shownVersion(), at: Date.now() });
  const app = document.querySelector('[data-testid="stApp"]');
  new MutationObserver(report).observe(app, { attributeFilter: ["data-test-connection-state"] });
}

export default function ({ setStateValue }) {
  const isFirst = !window.browserGuard;
  const guard = Object.assign((window.browserGuard ??= {}), { send: setStateValue });
  if (!isFirst) return;
  ignoreSecondClicks();
  holdLinksForText();
  reportOnReconnecting(guard);
}
