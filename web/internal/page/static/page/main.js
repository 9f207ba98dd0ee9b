// Joins the controls to a call, and the call's events to the views.
/** @import { CallEvent } from "../rtvoice.js" */
import { Call, CallError, checkReady } from "../rtvoice.js";
import * as approval from "./approval.js";
import * as devices from "./devices.js";
import { announce, find } from "./dom.js";
import * as notice from "./notice.js";
import * as stage from "./stage.js";
import * as tasks from "./tasks.js";
import * as token from "./token.js";
import * as transcript from "./transcript.js";

const POLL = 1500; // milliseconds
/** The codes of a server that is worth waiting for. */
const NOT_READY = ["preparing", "unavailable", "draining", "unreachable"];

const message = find("message", HTMLInputElement);
/** @type {Call | undefined} */
let call;
let spoken = true; // whether the last call was to have a microphone
let waiting = false;
let connected = Promise.resolve(false); // how the last start went

/** Starts a call unless there is one, and reports whether it connected. @param {boolean} withMicrophone */
function start(withMicrophone) {
  if (!call) connected = waiting ? Promise.resolve(false) : connect(withMicrophone);
  return connected;
}

/** @param {boolean} withMicrophone */
async function connect(withMicrophone) {
  spoken = withMicrophone;
  call = new Call();
  call.on("*", handle);
  notice.dismiss();
  stage.enter("connecting", call);
  try {
    await call.start({ token: token.current(), microphone: withMicrophone && (devices.picker.value || true) });
  } catch {
    return false; // "closed" has brought the error
  }
  stage.enter("live", call);
  announce("Call connected.");
  void devices.refresh();
  return true;
}

/** @param {CallEvent} event */
function handle(event) {
  if (event.type === "task_text" || event.type === "task_reasoning") return; // many, and not shown
  if (event.type === "call_started") {
    transcript.clear();
    tasks.clear();
  }
  for (const view of [stage, transcript, tasks, approval]) view.show(event);
  if (event.type === "call_ended") stage.enter("ending", call);
  if (event.type === "warning") notice.explain(event.error, { inCall: true });
  if (event.type === "warning" && event.error.code === "microphone_lost") void devices.refresh().then(changeMicrophone);
  if (event.type !== "closed") return;

  call = undefined;
  notice.dismiss();
  stage.enter(find("clock", HTMLElement).hidden ? "idle" : "ended");
  if (!event.error) announce("Call ended.");
  else notice.explain(event.error, { hadToken: token.current() !== "" });
  if (NOT_READY.includes(event.error?.code ?? "")) void awaitServer();
}

/** Keeps Start disabled, and says why, until the server is ready. */
async function awaitServer() {
  for (;;) {
    const error = await checkReady().catch((refusal) => refusal);
    if (!error || call) break;
    waiting = true;
    stage.enter("waiting");
    notice.explain(error);
    await new Promise((resolve) => setTimeout(resolve, POLL));
  }
  if (call) return;
  if (notice.showing() === "unreachable" && !waiting) { // the server is up, so there is nothing to wait for
    notice.explain(new CallError("failed", "The server is up, but the request for a call did not get through. Try again."));
  } else if (waiting || NOT_READY.includes(notice.showing() ?? "")) {
    notice.dismiss();
    announce("The server is ready.");
  }
  waiting = false;
  stage.enter("idle");
  if (!isSecureContext && !notice.showing()) notice.explain(new CallError("insecure_origin", ""));
}

/** Sends what is typed, in a new call if there is none. What is not sent stays in the box. */
async function send() {
  const text = message.value.trim();
  if (!text || !(await start(false)) || !message.value.trim()) return; // a second Enter may have waited too
  try {
    call?.sendText(text);
    if (message.value.trim() === text) message.value = "";
    if (["too_large", "invalid_state"].includes(notice.showing() ?? "")) notice.dismiss();
  } catch (error) {
    notice.explain(error, { inCall: true });
  }
}

async function changeMicrophone() {
  try {
    await call?.setMicrophone(devices.picker.value || true);
    if (call) notice.dismiss();
  } catch (error) {
    notice.explain(error, { inCall: true });
    await devices.refresh(call?.microphone);
  }
}

/** @param {string} id @param {() => unknown} action */
function onSubmit(id, action) {
  find(id, HTMLFormElement).onsubmit = (event) => {
    event.preventDefault();
    action();
  };
}

find("call", HTMLElement).onclick = () => {
  if (!call) return void start(true);
  stage.enter("ending", call);
  call.end();
};
find("mute", HTMLElement).onclick = () => {
  if (call) call.muted = !call.muted;
  stage.render();
};
find("type-instead", HTMLElement).onclick = () => {
  message.focus();
  void start(false);
};
devices.picker.onchange = changeMicrophone;
approval.onAnswer((id, yes) => {
  try {
    call?.answer(id, yes);
  } catch (error) {
    notice.explain(error, { inCall: true });
  }
});
onSubmit("composer", send);
onSubmit("token-form", () => {
  const field = find("token", HTMLInputElement);
  token.set(field.value);
  field.value = "";
  find(spoken ? "call" : "message", HTMLElement).focus();
  return !spoken && message.value.trim() ? send() : start(spoken);
});
addEventListener("hashchange", () => token.takeFromAddress() && notice.showing() === "unauthorized" && notice.dismiss());

token.takeFromAddress();
void devices.refresh();
void awaitServer();
