// What the server cannot do for a page: keep stray clicks from it, and tell it what the page shows after a restart.
const BUTTONS = '[data-testid^="stBaseButton"], [data-testid="stPopoverButton"], .spec-problem button';
const NEED_SAVED_TEXT = '[data-testid="stPageLink"] a, [data-testid="stDownloadButton"] button, .st-key-undo button';
const SAVED_TEXT = '[class*="st-key-saved-"] :is(textarea, input[type="number"], input[type="text"]:not([role]))';

const marker = () => document.querySelector("[data-project-version]")?.dataset;
const shownVersion = () => marker()?.projectVersion;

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

// Makes the server run the page. Returns a test of whether such a run, which knew every field's text, has ended.
function report(guard) {
  const at = performance.timeOrigin + performance.now();
  guard.send("shown", { version: shownVersion(), at });
  return () => Number(marker()?.heard) >= at || document.querySelector(".st-key-after_fault");
}

// A field sends its text when it is left. A page switch, a download or Undo would overtake it, and a reload drop it.
function protectText(guard) {
  let typedIn = null;
  document.addEventListener("input", ({ target }) => {
    if (target.matches?.(SAVED_TEXT)) typedIn = shownVersion();
  });
  const hold = (event) => {
    const control = event.target.closest?.(NEED_SAVED_TEXT);
    if (!control || typedIn === null || event.ctrlKey || event.metaKey) return;
    swallow(event);
    // Undo's button is made anew when its tooltip comes or goes.
    const place = control.closest('[data-testid="stElementContainer"]');
    const isHeard = report(guard);
    (function release() {
      if (!isHeard()) return setTimeout(release, 30);
      typedIn = null;
      if (place.isConnected) place.querySelector(NEED_SAVED_TEXT).click();
    })();
  };
  document.addEventListener("click", hold, true);
  addEventListener("beforeunload", (event) => {
    if (typedIn === shownVersion() && document.activeElement.matches(SAVED_TEXT)) event.preventDefault();
  });
}

// Streamlit reconnects without a run, so a new server would first hear of the page through an edit that it cannot place.
function reportOnReconnecting(guard) {
  const app = document.querySelector('[data-testid="stApp"]');
  new MutationObserver(() => report(guard)).observe(app, { attributeFilter: ["data-test-connection-state"] });
}

export default function ({ setStateValue }) {
  const isFirst = !window.browserGuard;
  const guard = Object.assign((window.browserGuard ??= {}), { send: setStateValue });
  if (!isFirst) return;
  ignoreSecondClicks();
  protectText(guard);
  reportOnReconnecting(guard);
}
