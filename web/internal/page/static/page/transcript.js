// The transcript: one line for each utterance, in the order in which they began.
/** @import { CallEvent } from "../rtvoice.js" */
import { find, findScroller, following, make, words } from "./dom.js";

const MAX_LINES = 1000;
// Noise never gets a transcript, so its dots go after this many milliseconds. Its place is kept.
const TRANSCRIPT_WAIT = 3000;

const scroller = findScroller("transcript");
const list = find("lines", HTMLElement);
/** The lines that still wait for words. @type {Map<string, {item: HTMLElement, text: HTMLElement}>} */
const open = new Map();

export function clear() {
  open.clear();
  list.replaceChildren();
}

/** @param {CallEvent} event */
export function show(event) {
  following(scroller, () => apply(event));
}

/** @param {CallEvent} event */
function apply(event) {
  switch (event.type) {
    case "user_started":
      line("user", event.id);
      break;
    case "user_stopped": {
      const { item } = line("user", event.id);
      setTimeout(() => (item.hidden = item.classList.contains("live")), TRANSCRIPT_WAIT);
      break;
    }
    case "user_said":
      if (event.name === "keyed") label(line("user", event.id).item, "Keypad");
      finish("user", event.id, event.text);
      break;
    case "assistant_started":
      label(line("assistant", event.id).item, PURPOSES[event.name ?? ""]);
      break;
    case "assistant_text":
      line("assistant", event.id).text.append(event.text);
      break;
    case "assistant_said": {
      const { item, text } = finish("assistant", event.id, event.text ?? "");
      if (event.status === "interrupted") text.append(" ", make("span", "cut", "cut off"));
      if (event.unheard) text.append(" ", make("span", "unseen", "Not heard: "), make("s", "unheard", event.unheard));
      item.hidden = !text.textContent;
      break;
    }
    case "keypad":
      add(make("li", "note", `You pressed ${event.text}`));
      break;
    case "line":
      add(make("li", "note", event.status === "lost" ? "Connection lost" : "Reconnected"));
      break;
    case "transfer":
      add(make("li", "note", `${TRANSFERS[event.status]} ${event.name}`));
      break;
    case "problem":
      add(make("li", "note problem", event.text ?? ""));
      break;
    case "dropped":
      add(make("li", "note", `${event.count} events were missed here`));
      break;
    case "call_ended":
      add(make("li", "note", ENDINGS[event.status] ?? "Call ended"));
      break;
    case "closed":
      for (const { item, text } of open.values()) {
        item.classList.remove("live");
        if (!text.textContent) item.remove();
      }
      open.clear();
  }
}

/** @type {Record<string, string>} */
const ENDINGS = {
  idle: "Call ended after a silence",
  ended: "Call ended by the assistant",
  transferred: "Call transferred",
  limit: "Call ended at its limit",
  application: "Call ended by the application",
  cancelled: "Call ended by the server",
  failed: "Call failed",
};

/** The speech that would puzzle as a reply. @type {Record<string, string | undefined>} */
const PURPOSES = { announcement: "Announcement", idle_prompt: "After a silence", farewell: "Ending the call" };

const TRANSFERS = { started: "Transferring to", answered: "Answered by", unanswered: "No answer from" };

/** @param {HTMLElement} item @param {string} [text] */
function label(item, text) {
  if (text) item.append(make("span", "label", text));
}

/** @param {"user" | "assistant"} who @param {string} id */
function line(who, id) {
  let found = open.get(who + id);
  if (!found) {
    const text = words("words");
    found = { text, item: make("li", `line live ${who}`, make("span", "who", who === "user" ? "You" : "Assistant"), text) };
    open.set(who + id, found);
    add(found.item);
  }
  return found;
}

/** @param {"user" | "assistant"} who @param {string} id @param {string} said */
function finish(who, id, said) {
  const found = line(who, id);
  open.delete(who + id);
  found.item.classList.remove("live");
  found.item.hidden = false;
  found.text.textContent = said;
  return found;
}

/** @param {HTMLElement} item */
function add(item) {
  list.append(item);
  if (list.childElementCount > MAX_LINES) list.firstElementChild?.remove();
}
