// What the server cannot do for a page: keep stray clicks from it, and tell it what the page shows after a restart.
const LONGEST_HOLD_MS = 2000;
const BUTTONS = '[data-testid^="stBaseButton"], [data-testid="stPopoverButton"], .spec-problem button';
const NEED_SAVED_TEXT = '[data-testid="stPageLink"] a, [data-testid="stDownloadButton"] button';
const SAVED_TEXT = '[class*="st-key-saved-"] :is(textarea, input[type="number"], input[type="text"]:not([role]))';

const shownVersion = () => document.querySelector("[data-project-version]")?.dataset.projectVersion;

function swallow(event) {
  event.preventDefault();
  event.stopPropagation();
}

// By the second click of a double click, another row's button or a dialog's backdrop may lie under the pointer.
function ignoreSecondClicks() {
  const isOn = (event, selector) => event.composedPath().some((node) => node.matches?.(selector));
  let beganOnButton = false;
  const ignore = (event) => {
    const isOnButton = isOn(event, BUTTONS) && !isOn(event, ".st-key-history");
    if (event.detail === 1) beganOnButton = isOnButton;
    else if (event.detail > 1 && (beganOnButton || isOnButton)) swallow(event);
  };
  for (const kind of ["mousedown", "mouseup", "click"]) addEventListener(kind, ignore, true);
}

// A field sends its text when it is left. A page switch or a download would overtake it, and a reload drop it.
function protectText() {
  let typedIn = null;
  const isUnsent = () => typedIn !== null && typedIn === shownVersion();
  document.addEventListener("input", ({ target }) => {
    if (target.matches?.(SAVED_TEXT)) typedIn = shownVersion();
  });
  const hold = (event) => {
    const link = event.target.closest?.(NEED_SAVED_TEXT);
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
