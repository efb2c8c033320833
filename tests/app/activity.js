// Runs before the page's own scripts, and tells whether anything is still on its way to or from the server.
(() => {
  // Long enough for the editor's pause and Streamlit's debounces; too short for toasts, retries and polling.
  const LONGEST_DEBOUNCE_MS = 300;
  const timers = new Set();
  let run = "finished";

  const [start, clear] = [window.setTimeout, window.clearTimeout];
  window.setTimeout = (action, delay = 0, ...rest) => {
    const id = start(() => (timers.delete(id), action(...rest)), delay);
    if (delay <= LONGEST_DEBOUNCE_MS) timers.add(id);
    return id;
  };
  window.clearTimeout = (id) => (timers.delete(id), clear(id));

  // The top level of a protocol buffer: each field's number, with its value or its bytes.
  function fields(bytes) {
    const found = new Map();
    let at = 0;
    function varint() {
      let value = 0;
      for (let weight = 1; ; weight *= 128) {
        value += (bytes[at] & 127) * weight;
        if (!(bytes[at++] & 128)) return value;
      }
    }
    while (at < bytes.length) {
      const [tag, value] = [varint(), varint()];
      found.set(tag >> 3, (tag & 7) === 2 ? bytes.subarray(at, (at += value)) : value);
    }
    return found;
  }

  window.WebSocket = class extends WebSocket {
    constructor(...options) {
      super(...options);
      this.addEventListener("close", () => (run = "finished"));
      this.addEventListener("message", ({ data }) => {
        const message = fields(new Uint8Array(data));
        if (message.has(FIELD.new_session)) run = "started";
        const outcome = message.get(FIELD.script_finished);
        if (run === "started" && outcome !== undefined && outcome !== FIELD.finished_early) run = "finished";
      });
    }

    send(bytes) {
      const request = fields(bytes).get(FIELD.rerun_script);
      if (request && !fields(request).get(FIELD.is_auto_rerun)) run = "requested";
      super.send(bytes);
    }
  };

  let requests = 0;
  const sendRequest = XMLHttpRequest.prototype.send;
  XMLHttpRequest.prototype.send = function (body) {
    requests++;
    this.addEventListener("loadend", () => requests--);
    sendRequest.call(this, body);
  };

  // Over three frames, since React draws what has arrived in one and its effects act in the next.
  let calmFrames = 0;
  window.isSettled = () => {
    const app = document.querySelector('[data-testid="stApp"]')?.dataset;
    const isCalm = run === "finished" && !timers.size && !requests
      && app?.testScriptState === "notRunning" && app.testConnectionState === "CONNECTED"
      && !document.querySelector('[data-testid="stSkeleton"], [data-testid="stAppSkeleton"]')
      && document.getAnimations().every((each) => each.playState !== "running" || each.effect.getTiming().iterations > 1);
    calmFrames = isCalm ? (calmFrames + 1) % 3 : 0;
    return isCalm && calmFrames === 0;
  };
})();
