// What the server cannot do for a page: keep stray clicks from it, and tell it what the page shows after a restart.
const LONGEST_HOLD_MS = 2000;
const BUTTONS = '[data-testid="stButton"] button, [data-testid="stFormSubmitButton"] button';
const LINKS = '[data-testid="stPageLink"] a';
const SAVED_TEXT = '[class*="st-key-saved-"] :is(textarea, input[type="number"], input[type="text"]:not([role]))';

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

// A field sends its text when it is left. A page switch that followed at once would overtake it, and a reload drop it.
function protectText() {
  let typedIn = null;
  const isUnsent = () => typedIn !== null && typedIn === shownVersion();
  document.addEventListener("input", ({ target }) => {
    if (target.matches?.(SAVED_TEXT)) typedIn = shownVersion();
  });
  const hold = (event) => {
    const link = event.target.closest?.(LINKS);
    if (!link || !isUnsent() || event.ctrlKey || event.metaKey) return;
    swallow(event);
    const deadline = Date.now() + LONGEST_HOLD_MS;
    (function release() {
      if (isUnsent() && Date.now() < deadline) return setTimeout(release, 30);
      typedIn = null;
      link.click();
    })();
  };
  document.addEventListener("click", hold, true);
  addEventListener("beforeunload", (event) => {
    if (isUnsent() && document.activeElement.matches(SAVED_TEXT)) event.preventDefault();
  });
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
  protectText();
  reportOnReconnecting(guard);
}
