// A live card for each task, with its children inside it, and a small one for what the voice model does itself.
/** @import { CallEvent } from "../rtvoice.js" */
import { buttons } from "./approval.js";
import { announce, find, findScroller, following, make, words } from "./dom.js";
import { showArguments, showValue } from "./values.js";

const MAX_CARDS = 200;

/** The wording and colour of each status of a task, tool or question. @type {Record<string, [string, string]>} */
const STATUSES = {
  working: ["Working", "busy"],
  asking: ["Needs you", "asking"],
  open: ["Open", "asking"],
  answered: ["Answered", "good"],
  done: ["Done", "good"],
  success: ["Done", "good"],
  failed: ["Failed", "bad"],
  failure: ["Failed", "bad"],
  exhausted: ["Gave up", "bad"],
  timed_out: ["Timed out", "bad"],
  unknown: ["Outcome unknown", "bad"],
  withheld: ["Withheld", "bad"],
  unanswered: ["No answer", "quiet"],
  withdrawn: ["Withdrawn", "quiet"],
  cancelled: ["Cancelled", "quiet"],
};

/** The built-in tools whose effect is on the card already. */
const SHOWN_OTHERWISE = ["write_todos", "report_progress"];

/** How each status of a todo item is read out. */
const TODO = { pending: "To do: ", in_progress: "In progress: ", completed: "Done: " };

const scroller = findScroller("task-list");
const list = find("cards", HTMLElement);
/** @type {Map<string, {card: HTMLElement, todo: HTMLElement, steps: HTMLElement, progress: HTMLElement}>} */
const tasks = new Map();
/** Tool calls and questions that have not ended, by task and id. @type {Map<string, HTMLElement>} */
const pending = new Map();

export function clear() {
  tasks.clear();
  pending.clear();
  list.replaceChildren();
}

/** @param {CallEvent} event */
export function show(event) {
  following(scroller, () => apply(event));
}

/** @param {CallEvent} event */
function apply(event) {
  const id = ("task" in event && event.task) || "";
  const task = tasks.get(id);
  switch (event.type) {
    case "task_started":
      addTask(id, event);
      break;
    case "task_todo":
      task?.todo.replaceChildren(...(event.data ?? []).map(({ text, status }) => {
        const item = make("li", "", make("span", "unseen", TODO[status]), words("", text));
        item.dataset.status = status;
        return item;
      }));
      break;
    case "task_files":
      task?.card.append(make("ol", "files values", ...(event.data ?? []).map((path) => make("li", "", path))));
      break;
    case "task_progress":
      task?.progress.replaceChildren(event.text ?? "");
      break;
    case "task_ended":
      if (!task) break;
      task.progress.remove();
      if (event.text) task.card.append(words("result", event.text));
      mark(task.card, event.status);
      // A child that was waited for reports to its parent, and not to the user.
      if (!id.includes(".")) announce(`${event.name}: ${STATUSES[event.status]?.[0] ?? event.status}.`);
      tasks.delete(id);
      break;
    case "tool_started": {
      if (task && SHOWN_OTHERWISE.includes(event.name)) break;
      const step = addStep(id, "tool", event.name, event.id);
      if (event.arguments) step.append(showArguments(event.arguments));
      mark(step, "working");
      pending.set(`${id} ${event.id}`, step);
      break;
    }
    case "question_opened": {
      const step = addStep(id, "question", event.name === "approval" ? "Approval" : "Question");
      step.append(words("asked", event.text));
      if (event.name === "approval") step.append(buttons(event.id, event.text));
      mark(step, "open");
      if (task) mark(task.card, "asking");
      pending.set(`${id} ${event.id}`, step);
      break;
    }
    case "tool_ended":
    case "question_closed": {
      const step = pending.get(`${id} ${event.id}`);
      pending.delete(`${id} ${event.id}`);
      if (step) mark(step, event.status);
      if (event.text) step?.append(words(event.type === "tool_ended" ? "output" : "answer", event.text));
      if (task && !task.steps.querySelector(":scope > [data-tone=asking]")) mark(task.card, "working");
      break;
    }
    case "payload":
      addStep(id, "payload", event.name).append(showValue(event.data));
      break;
    case "closed": // a write may still finish on the server
      for (const step of pending.values()) mark(step, step.matches(".question") ? "unanswered" : "unknown");
      for (const { card } of tasks.values()) mark(card, "unknown");
  }
}

/** @param {string} id @param {CallEvent & {type: "task_started"}} event */
function addTask(id, { name, text, status, parent, parent_task: parentTask }) {
  const [todo, steps, progress] = [make("ol", "todo"), make("ol", "steps"), words("progress")];
  const title = make("h3", "", name);
  if (status === "background") title.append(" ", make("span", "tag", "Background"));
  const parts = [make("header", "", title, make("span", "badge")), words("goal", text), todo, steps, progress];
  // A child goes inside the tool call that started it, which stays in place if the child outlives it.
  const call = parentTask ? pending.get(`${parentTask} ${parent}`) : undefined;
  const card = call?.appendChild(make("div", "card child", ...parts)) ?? addCard(...parts);
  // Any other card stands for its handoff, which was shown as a tool call a moment ago.
  if (!parentTask) [...list.children].find((other) => other.getAttribute("data-call") === parent)?.remove();
  card.classList.add("task");
  mark(card, "working");
  tasks.set(id, { card, todo, steps, progress });
}

/** @param {string} task @param {string} kind @param {string} title @param {string} [call] */
function addStep(task, kind, title, call) {
  const step = make("li", `step ${kind}`, make("header", "", make("span", "title", title), make("span", "badge")));
  const steps = tasks.get(task)?.steps;
  if (steps) steps.append(step);
  else addCard(make("ol", "steps", step)).dataset.call = call ?? "";
  return step;
}

/** @param {...HTMLElement} parts */
function addCard(...parts) {
  const card = list.appendChild(make("li", "card panel", ...parts));
  if (list.childElementCount > MAX_CARDS) list.firstElementChild?.remove();
  return card;
}

/** Shows a card's or a step's status. @param {HTMLElement} element @param {string} status */
function mark(element, status) {
  const [wording, tone] = STATUSES[status] ?? [status, "quiet"];
  element.dataset.tone = tone;
  element.querySelector(".badge")?.replaceChildren(wording);
}
