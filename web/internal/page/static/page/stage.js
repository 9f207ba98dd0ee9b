// The call at a glance: its controls' state, who is speaking, the levels and the clock.
/** @import { Call, CallEvent } from "../rtvoice.js" */
import { announce, find, make } from "./dom.js";

/** @typedef {"waiting" | "idle" | "connecting" | "live" | "ending" | "ended"} Phase */

const BARS = 32;
const TICK = 60; // milliseconds

/** The headline and hint for each thing that may be going on. */
const WORDING = {
  waiting: ["Waiting for the server", "This page checks by itself."],
  idle: ["Ready when you are", "Start a call, and just talk."],
  connecting: ["Connecting", "Allow the microphone if you are asked."],
  ending: ["Hanging up", ""],
  ended: ["Call ended", "Start another whenever you like."],
  reconnecting: ["Reconnecting", "The network has dropped. Your call is held for 30 seconds, and its tasks go on."],
  user: ["You are speaking", ""],
  assistant: ["Assistant is speaking", "You can interrupt."],
  asking: ["Your turn", "A task is waiting for your answer."],
  busy: ["Working on it", "You can keep talking."],
  muted: ["Muted", "The assistant cannot hear you."],
  typing: ["Connected", "Type, and the assistant answers aloud."],
  listening: ["Listening", "Go ahead."],
};

const stage = find("stage", HTMLElement);
const clock = find("clock", HTMLElement);
const callButton = find("call", HTMLButtonElement);
const muteButton = find("mute", HTMLButtonElement);
const meters = { user: meter("user-level"), assistant: meter("assistant-level") };
const calm = matchMedia("(prefers-reduced-motion: reduce)");

const quiet = { user: false, assistant: false, reconnecting: false, state: "idle" };
let now = { ...quiet };
/** @type {Phase} */
let phase = "idle";
/** @type {Call | undefined} */
let call;
let ticker = 0;

/** @param {Phase} next @param {Call} [current] */
export function enter(next, current) {
  [phase, call] = [next, current];
  clearInterval(ticker);
  if (phase === "live") {
    const began = performance.now();
    ticker = setInterval(() => tick(performance.now() - began), TICK);
  } else {
    now = { ...quiet };
    for (const side of /** @type {const} */ (["user", "assistant"])) draw(side, 0, true);
  }
  if (phase === "connecting") clock.hidden = true;
  render();
}

/** @param {CallEvent} event */
export function show(event) {
  switch (event.type) {
    case "user_started":
    case "user_stopped":
      now.user = event.type === "user_started";
      break;
    case "assistant_started":
    case "assistant_resumed":
      now.assistant = true;
      break;
    case "assistant_paused":
    case "assistant_said":
      now.assistant = false;
      break;
    case "state":
      now.state = event.status;
      break;
    case "connection":
      if (now.reconnecting !== (event.status === "reconnecting")) announce(now.reconnecting ? "Reconnected." : "Reconnecting.");
      now.reconnecting = event.status === "reconnecting";
      break;
    case "line":
      now.user = false; // an utterance that was cut off may never be said to stop
  }
  render();
}

export function render() {
  const doing = activity();
  const typing = call?.microphone === undefined;
  stage.dataset.phase = phase;
  stage.dataset.activity = doing;
  find("status", HTMLElement).textContent = WORDING[doing][0];
  find("hint", HTMLElement).textContent = WORDING[phase === "live" && call?.muted ? "muted" : doing][1];
  callButton.textContent = phase === "connecting" ? "Cancel" : call ? "End call" : "Start call";
  callButton.className = call ? "danger" : "primary";
  callButton.disabled = phase === "waiting";
  find("send", HTMLButtonElement).disabled = phase === "waiting" || doing === "reconnecting";
  if (document.activeElement === muteButton && phase !== "live") callButton.focus();
  muteButton.hidden = phase !== "live" || typing;
  muteButton.setAttribute("aria-pressed", String(call?.muted ?? false));
  find("microphone", HTMLSelectElement).disabled = Boolean(call) && (phase !== "live" || typing);
}

/** @returns {keyof typeof WORDING} */
function activity() {
  if (phase !== "live") return phase;
  if (now.reconnecting) return "reconnecting";
  if (now.user) return "user";
  if (now.assistant) return "assistant";
  if (now.state === "asking" || now.state === "busy") return now.state;
  if (call?.microphone === undefined) return "typing";
  return call.muted ? "muted" : "listening";
}

/** @param {number} elapsed */
function tick(elapsed) {
  const seconds = Math.floor(elapsed / 1000);
  const time = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
  if (clock.textContent !== time) clock.textContent = time;
  clock.hidden = false;
  const { user = 0, assistant = 0 } = call?.levels ?? {};
  draw("user", user, calm.matches);
  draw("assistant", assistant, calm.matches);
}

/** @param {string} id */
function meter(id) {
  const bars = Array.from({ length: BARS }, () => make("i", ""));
  find(id, HTMLElement).append(...bars);
  return { bars, history: bars.map(() => 0) };
}

/**
 * Scrolls a level into a meter or, if it is to be still, shows that level alone.
 * @param {"user" | "assistant"} side @param {number} level @param {boolean} still
 */
function draw(side, level, still) {
  const { bars, history } = meters[side];
  history.shift();
  history.push(level);
  if (still) history.fill(0).fill(0.4, 0, Math.round(level * BARS));
  bars.forEach((bar, i) => (bar.style.height = `${Math.round(history[i] * 100)}%`));
  find("orb", HTMLElement).style.setProperty(`--${side}-level`, still ? "0" : level.toFixed(2));
}
