// What went wrong, and what to do about it.
import { CallError } from "../rtvoice.js";
import { announce, find } from "./dom.js";

/** A title and advice for each code. Other codes show the error's own message. @type {Record<string, [string, string]>} */
const ADVICE = {
  microphone_denied: ["The microphone is blocked", "Allow it in this site's settings, beside the address bar, and in your system's privacy settings. Then try again."],
  microphone_missing: ["No microphone was found", "Plug one in, or choose another, and try again."],
  microphone_busy: ["The microphone would not open", "Close any other program that is using it, or choose another."],
  microphone_lost: ["The microphone has stopped", "Choose another from the list, or type. The call goes on."],
  insecure_origin: ["The microphone needs a secure page", "Browsers give it only to https addresses and to localhost. Open the page at one of those, or give the server a TLS certificate."],
  playback_blocked: ["The browser is holding back the sound", "Click anywhere on the page to hear the assistant."],
  unsupported: ["This browser cannot make calls", "Switch WebRTC on, or use a current Chrome or Firefox."],
  preparing: ["The models are getting ready", "The server is downloading or loading them, which can take some minutes the first time. Leave this page open: you can start as soon as they are ready."],
  unavailable: ["The models could not be loaded", "The server's log says why. Mend that, and restart the server."],
  draining: ["The server is shutting down", "It takes no new calls. Leave this page open: you can start as soon as it is back."],
  full: ["Every line is busy", "The server has as many calls as it allows. Try again in a moment."],
  unreachable: ["The server does not answer", "Check your connection, and that the server is running. This page keeps trying."],
  ice_failed: ["The audio could not connect", "The server answered, but its UDP port cannot be reached from here. Try another network. If the server is yours, open that port in its firewall or container, and have it advertise its public address."],
  connection_lost: ["The call was lost", "The connection broke, and the call could not be rejoined. Check your network, and start a new call. Work that had begun may still have finished, so check before you ask for it again."],
  unauthorized: ["A token is needed", "Paste the one that you were given, or open the link that carries it."],
  token_refused: ["That token was not accepted", "It is wrong, has expired or has been used: a call token starts only one call. Paste a new one, or open a new link."],
  too_large: ["That message is too long", "Shorten it to 16 KiB, about 2,500 words, and send it again."],
  failed: ["The call failed", ""],
};

const WITHOUT_MICROPHONE = ["microphone_denied", "microphone_missing", "microphone_busy", "insecure_origin"];

const notice = find("notice", HTMLElement);

/** @param {unknown} error @param {{inCall?: boolean, hadToken?: boolean}} [situation] */
export function explain(error, { inCall = false, hadToken = false } = {}) {
  const { code, message } = error instanceof CallError ? error : { code: "failed", message: String(error) };
  const [title, advice] = ADVICE[code === "unauthorized" && hadToken ? "token_refused" : code] ?? ["Something went wrong", ""];
  if (code !== showing()) announce(`${title}. ${advice || message}`);
  notice.dataset.code = code;
  notice.hidden = false;
  find("notice-title", HTMLElement).textContent = title;
  find("notice-text", HTMLElement).textContent = advice || message;
  find("type-instead", HTMLElement).hidden = inCall || !WITHOUT_MICROPHONE.includes(code);
  find("token-form", HTMLElement).hidden = code !== "unauthorized";
  if (code === "unauthorized") find("token", HTMLElement).focus();
  if (code === "playback_blocked") addEventListener("click", dismiss, { once: true, capture: true });
}

/** Returns the code that is being explained, if any. */
export function showing() {
  return notice.hidden ? undefined : notice.dataset.code;
}

export function dismiss() {
  notice.hidden = true;
}
