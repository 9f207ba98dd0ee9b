// The Yes and No buttons of an approval. Each is enabled only when the server would take it.
/** @import { CallEvent } from "../rtvoice.js" */
import { announce, find, make } from "./dom.js";

/**
 * The open questions, in the order in which they are asked. Only approvals have buttons.
 * @type {Map<string, {row: HTMLElement, yes: HTMLButtonElement, no: HTMLButtonElement} | undefined>}
 */
const open = new Map();
/** @type {(id: string, yes: boolean) => void} */
let send = () => {};

/** @param {typeof send} listener */
export function onAnswer(listener) {
  send = listener;
}

/** Returns the buttons for a question that has just opened. @param {string} id @param {string} text */
export function buttons(id, text) {
  const [yes, no] = [true, false].map((agrees) => {
    const button = Object.assign(document.createElement("button"), { type: "button", disabled: true, onclick: () => send(id, agrees) });
    button.className = agrees ? "yes primary" : "no";
    button.append(agrees ? "Yes" : "No");
    return button;
  });
  const row = Object.assign(make("div", "choice", yes, no), { role: "group", ariaLabel: text });
  open.set(id, { row, yes, no });
  return row;
}

/** @param {CallEvent} event */
export function show(event) {
  const [first] = open.values();
  switch (event.type) {
    case "question_opened":
      if (!open.has(event.id)) open.set(event.id, undefined);
      break;
    case "assistant_started":
      if (event.name !== "question" || !first) break;
      first.no.disabled = false;
      first.row.scrollIntoView({ block: "nearest" });
      break;
    case "state":
      if (event.status !== "asking" || !first?.yes.disabled) break;
      // The focus stays where it is: an Enter that was meant for a message must not approve.
      first.yes.disabled = first.no.disabled = false;
      first.row.scrollIntoView({ block: "nearest" });
      announce("Yes and No buttons are under Tasks.");
      break;
    case "line": // the question will be asked afresh
      if (first && event.status === "lost") first.yes.disabled = first.no.disabled = true;
      break;
    case "connection":
      for (const choice of open.values()) if (choice) choice.row.inert = event.status === "reconnecting";
      break;
    case "question_closed":
      close(event.id);
      break;
    case "call_ended":
    case "closed":
      for (const id of open.keys()) close(id);
  }
}

/** @param {string} id */
function close(id) {
  const row = open.get(id)?.row;
  if (row?.contains(document.activeElement)) find("task-list", HTMLElement).focus({ preventScroll: true });
  row?.remove();
  open.delete(id);
}
