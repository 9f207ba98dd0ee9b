// A voice call with an rtvoice server, over WebRTC. It has no dependencies.
//
//   const call = new Call();
//   call.on("assistant_said", (event) => console.log(event.text));
//   button.onclick = () => call.start({ token });

/**
 * @typedef {object} Options
 * @property {string | URL} [url] The server, with its prefix. The default is where this module came from.
 * @property {string | (() => Promise<string>)} [token] A function is called once the microphone has been granted.
 * @property {boolean | string} [microphone] A device's id, true for the default one, or false to only type.
 */

/**
 * Something that happened in the call. A field that would be empty is absent.
 * @template {string} Type
 * @template [Fields={}]
 * @typedef {{type: Type, seq: number, time_ms: number, task?: string, agent?: string, parent?: string, parent_task?: string} & Fields} Happened
 */

/**
 * @typedef {Happened<"call_started" | "user_started" | "user_stopped", {id: string}>
 *   | Happened<"call_ended", {status: "hang_up" | "idle" | "cancelled" | "failed"}>
 *   | Happened<"state", {status: "busy" | "asking" | "idle"}>
 *   | Happened<"user_said", {id: string, text: string, name?: "typed"}>
 *   | Happened<"assistant_started" | "assistant_paused" | "assistant_resumed", {id: string, name?: string, duration_ms?: number}>
 *   | Happened<"assistant_text", {id: string, text: string}>
 *   | Happened<"assistant_said", {id: string, name: string, text?: string, status?: "interrupted", unheard?: string}>
 *   | Happened<"keypad", {text: string}>
 *   | Happened<"task_started", {name: string, text?: string, status?: "background"}>
 *   | Happened<"task_progress" | "task_text" | "task_reasoning" | "task_retry" | "task_heard", {text?: string}>
 *   | Happened<"task_todo", {data?: {text: string, status: "pending" | "in_progress" | "completed"}[] | null}>
 *   | Happened<"task_files", {data?: string[]}>
 *   | Happened<"task_ended", {name: string, status: string, text?: string, duration_ms?: number}>
 *   | Happened<"question_opened", {id: string, name: "clarify" | "approval", text: string, status?: "key_only"}>
 *   | Happened<"question_closed", {id: string, status: "answered" | "unanswered", text?: string}>
 *   | Happened<"tool_started", {id: string, name: string, arguments?: string}>
 *   | Happened<"tool_ended", {id: string, name: string, status: string, text?: string, duration_ms?: number}>
 *   | Happened<"payload", {name: string, data: any}>
 *   | Happened<"usage", {usage?: Record<string, number>}>
 *   | Happened<"timing" | "reconnected" | "problem", {name?: string, text?: string, duration_ms?: number}>
 *   | Happened<"dropped", {count: number}>
 *   | {type: "connection", status: "connected" | "unstable"}
 *   | {type: "warning", error: CallError}
 *   | {type: "closed", error?: CallError}} CallEvent
 * The last three come from this module, and the rest from the server.
 */

// Waits, in milliseconds.
const GATHER_WAIT = 1000; // an unreachable STUN server would hold gathering for many seconds
const REQUEST_WAIT = 15000;
const CONNECT_WAIT = 12000;
const RECOVER_WAIT = 8000;
const GOODBYE_WAIT = 2000;

const MAX_TEXT_BYTES = 16384;

/** An error with a code to branch on: one of the server's, or of this module's. */
export class CallError extends Error {
  /** @param {string} code @param {string} message @param {unknown} [cause] */
  constructor(code, message, cause) {
    super(message, { cause });
    this.name = "CallError";
    this.code = code;
  }
}

/** One call. Make a new one for the next. */
export class Call {
  /** @type {Set<(event: CallEvent) => void>} */
  #listeners = new Set();
  #life = new AbortController();
  #speaker = new Audio();
  #muted = false;
  #ending = false;
  #deadline = 0;
  #microphoneRequests = 0;
  /** @type {CallError | undefined} */ #failure;
  /** @type {RTCPeerConnection | undefined} */ #peer;
  /** @type {RTCDataChannel | undefined} */ #channel;
  /** @type {RTCRtpSender | undefined} */ #sender;
  /** @type {MediaStreamTrack | undefined} */ #track;
  /** @type {{context: AudioContext, user: Meter, assistant: Meter} | undefined} */ #meters;

  /**
   * Listens for one type of event, or with "*" for all. It returns a function that stops.
   * @template {CallEvent["type"] | "*"} Type
   * @param {Type} type
   * @param {(event: Type extends "*" ? CallEvent : CallEvent & {type: Type}) => void} listener
   */
  on(type, listener) {
    const filtered = (/** @type {any} */ event) => (type === "*" || type === event.type) && listener(event);
    this.#listeners.add(filtered);
    return () => void this.#listeners.delete(filtered);
  }

  /**
   * Connects, or rejects with a CallError. Call it from a click, or browsers will play no sound.
   * @param {Options} [options]
   */
  async start({ url, token = "", microphone = true } = {}) {
    const { signal } = this.#life;
    if (this.#meters || signal.aborted) throw new CallError("invalid_state", "A Call starts once. Make a new one.");
    try {
      if (!globalThis.RTCPeerConnection) throw new CallError("unsupported", "This browser has no WebRTC, or has it switched off.");
      const context = new AudioContext();
      this.#meters = { context, user: new Meter(context), assistant: new Meter(context) };
      addEventListener("pagehide", () => { this.end(); this.#close(); }, { signal });
      // A permission prompt cannot be closed, but a cancelled start need not wait for it.
      if (microphone !== false) await Promise.race([this.#listen(microphone), until(new EventTarget(), "never", signal)]);
      await this.#connect(url, typeof token === "function" ? await token() : token);
    } catch (cause) {
      const error = cause instanceof CallError ? cause : new CallError("failed", `The call could not start: ${cause}`, cause);
      this.#close(error);
      throw signal.reason;
    }
  }

  /** Whether silence is sent in place of the microphone. */
  get muted() {
    return this.#muted;
  }

  set muted(muted) {
    this.#muted = muted;
    if (this.#track) this.#track.enabled = !muted;
  }

  /** The id of the microphone in use, if there is one. */
  get microphone() {
    return this.#track?.getSettings().deviceId;
  }

  /** How loud each side is now, from 0 to 1. */
  get levels() {
    const meters = this.#life.signal.aborted ? undefined : this.#meters;
    return { user: meters?.user.level ?? 0, assistant: meters?.assistant.level ?? 0 };
  }

  /**
   * Changes microphone. If the new one cannot be opened, the old one stays.
   * @param {string | true} device
   */
  async setMicrophone(device) {
    if (!this.#sender || this.#ending) throw new CallError("invalid_state", "Only a live call that began with a microphone can change it.");
    await this.#listen(device);
  }

  /** Sends a typed turn. @param {string} text */
  sendText(text) {
    if (new Blob([text]).size > MAX_TEXT_BYTES) throw new CallError("too_large", "A message can have 16 KiB at most. Shorten it.");
    this.#send({ type: "text", text });
  }

  /**
   * Answers an approval. A no counts once the question is being spoken, and a yes
   * once it has been heard, which the state "asking" tells. Before that, each is ignored.
   * @param {string} id That of its "question_opened". @param {boolean} yes
   */
  answer(id, yes) {
    if (!id || typeof id !== "string" || typeof yes !== "boolean") throw new TypeError("answer takes a question's id, and true or false.");
    this.#send({ type: "answer", id, yes });
  }

  /** Hangs up. Sound stops at once; the last events, and then "closed", follow. */
  end() {
    if (this.#channel?.readyState !== "open") return this.#close();
    if (this.#ending) return;
    this.#channel.send(JSON.stringify({ type: "hang_up" }));
    this.#speaker.muted = true;
    this.#windDown();
  }

  /** @param {object} message */
  #send(message) {
    if (this.#channel?.readyState !== "open" || this.#ending) throw new CallError("invalid_state", "The call is not connected.");
    this.#channel.send(JSON.stringify(message));
  }

  /** @param {string | true} device */
  async #listen(device) {
    const request = ++this.#microphoneRequests;
    const track = await openMicrophone(device);
    if (this.#ending || request !== this.#microphoneRequests) return track.stop();
    const old = this.#track;
    this.#track = track;
    track.enabled = !this.#muted;
    track.onended = () => this.#warn("microphone_lost", "The microphone was unplugged or switched off.");
    this.#meters?.user.watch(track);
    old?.stop();
    await this.#sender?.replaceTrack(track);
  }

  /** @param {Options["url"]} url @param {string} token */
  async #connect(url, token) {
    const { signal } = this.#life;
    if (/[^!-~]/.test(token)) throw new CallError("unauthorized", "The token has a space or a letter that no token has.");
    const headers = new Headers(token ? { Authorization: `Bearer ${token}` } : {});
    const config = JSON.parse(await ask(url, "rtc/config", { headers, signal }));
    signal.throwIfAborted();

    const peer = (this.#peer = new RTCPeerConnection({ iceServers: config.ice_servers ?? [], bundlePolicy: "max-bundle" }));
    const audio = peer.addTransceiver(this.#track ?? "audio", { direction: this.#track ? "sendrecv" : "recvonly" });
    if (this.#track) this.#sender = audio.sender;
    const channel = (this.#channel = peer.createDataChannel("events"));
    const opened = until(channel, "open", signal);
    channel.onmessage = ({ data }) => this.#receive(JSON.parse(data));
    peer.ontrack = ({ track }) => this.#play(track);

    // A closed connection never settles its promises, so they race with one that the close rejects.
    const negotiate = async () => {
      await peer.setLocalDescription();
      await gathered(peer);
      headers.set("Content-Type", "application/sdp");
      const sdp = await ask(url, "rtc", { method: "POST", body: peer.localDescription?.sdp, headers, signal });
      await peer.setRemoteDescription({ type: "answer", sdp });
    };
    await Promise.race([negotiate(), opened]);
    const blocked = () => this.#close(new CallError("ice_failed", "The server answered, but audio cannot reach its UDP port."));
    channel.onclose = blocked;
    peer.onconnectionstatechange = () => peer.connectionState === "failed" && blocked();
    if (!this.#ending) this.#after(CONNECT_WAIT, blocked);
    await opened;
    channel.onclose = () => this.#drop();
    peer.onconnectionstatechange = () => this.#follow(peer.connectionState);
    this.#follow("connected");
  }

  /** @param {RTCPeerConnectionState} state */
  #follow(state) {
    if (this.#ending) return;
    if (state === "connected") {
      clearTimeout(this.#deadline);
      this.#emit({ type: "connection", status: "connected" });
    } else if (state === "disconnected") {
      this.#after(RECOVER_WAIT, () => this.#drop());
      this.#emit({ type: "connection", status: "unstable" });
    } else if (state === "failed" || state === "closed") {
      this.#drop();
    }
  }

  // Browsers cancel the echo of a WebRTC track in an audio element, but not all do so for Web Audio.
  /** @param {MediaStreamTrack} track */
  #play(track) {
    this.#speaker.srcObject = new MediaStream([track]);
    this.#meters?.assistant.watch(track);
    this.#speaker.play().catch((error) => {
      if (error.name !== "NotAllowedError") return; // the call ended before it played
      this.#warn("playback_blocked", "The browser plays no sound until the page is clicked.");
      addEventListener("click", () => this.#play(track), { once: true, signal: this.#life.signal });
    });
  }

  /** @param {CallEvent | {type: "error", code: string, message: string}} message */
  #receive(message) {
    if (message.type === "error") return this.#close(new CallError(message.code, message.message));
    if (message.type === "call_ended") {
      if (message.status === "failed") this.#failure = new CallError("failed", "The assistant could not go on. The server's log says why.");
      this.#windDown(); // a more exact error may follow
    }
    this.#emit(message);
  }

  #windDown() {
    this.#ending = true;
    this.#track?.stop();
    this.#after(GOODBYE_WAIT, () => this.#drop());
  }

  #drop() {
    this.#close(this.#ending ? this.#failure : new CallError("connection_lost", "The connection to the server was lost."));
  }

  /** @param {CallError} [error] */
  #close(error) {
    if (this.#life.signal.aborted) return;
    this.#life.abort(error ?? new CallError("cancelled", "The call was ended before it connected."));
    this.#ending = true;
    clearTimeout(this.#deadline);
    this.#track?.stop();
    this.#peer?.close();
    this.#speaker.srcObject = null;
    void this.#meters?.context.close();
    this.#emit({ type: "closed", error });
    this.#listeners.clear();
  }

  /** Replaces the call's one deadline. @param {number} wait @param {() => void} then */
  #after(wait, then) {
    clearTimeout(this.#deadline);
    this.#deadline = setTimeout(then, wait);
  }

  /** @param {string} code @param {string} message */
  #warn(code, message) {
    this.#emit({ type: "warning", error: new CallError(code, message) });
  }

  /** @param {CallEvent} event */
  #emit(event) {
    for (const listener of this.#listeners) {
      try {
        listener(event);
      } catch (error) {
        reportError(error); // one listener's mistake must not stop the others, or the call
      }
    }
  }
}

/** Lists the microphones. A browser names them only once one has been granted. */
export async function microphones() {
  const devices = (await navigator.mediaDevices?.enumerateDevices()) ?? [];
  return devices.filter((d) => d.kind === "audioinput" && d.deviceId).map((d) => ({ id: d.deviceId, label: d.label }));
}

/**
 * Resolves if the server is ready for calls, and otherwise rejects with a CallError.
 * @param {Options["url"]} [url]
 */
export async function checkReady(url) {
  await ask(url, "readyz", {});
}

/** @param {string | true} device */
async function openMicrophone(device) {
  if (!isSecureContext) throw new CallError("insecure_origin", "Browsers give the microphone only to https pages and to localhost.");
  const deviceId = device && device !== true ? { exact: device } : undefined;
  try {
    const audio = { deviceId, echoCancellation: true, noiseSuppression: true, autoGainControl: true, channelCount: 1 };
    return (await navigator.mediaDevices.getUserMedia({ audio })).getAudioTracks()[0];
  } catch (cause) {
    switch (/** @type {Error} */ (cause).name) {
      case "NotAllowedError":
      case "SecurityError":
        throw new CallError("microphone_denied", "This page may not use the microphone.", cause);
      case "NotFoundError":
      case "OverconstrainedError":
        throw new CallError("microphone_missing", "No such microphone was found.", cause);
      default:
        throw new CallError("microphone_busy", "The microphone could not be opened.", cause);
    }
  }
}

/**
 * Returns the body of the server's answer, or throws its refusal.
 * @param {Options["url"]} url @param {string} route @param {RequestInit} init
 */
async function ask(url, route, init) {
  const base = new URL(url ?? new URL(".", import.meta.url), location.href);
  base.pathname = base.pathname.replace(/\/?$/, "/");
  const signal = AbortSignal.any([AbortSignal.timeout(REQUEST_WAIT), ...(init.signal ? [init.signal] : [])]);
  let status = "";
  try {
    const response = await fetch(new URL(route, base), { ...init, signal, credentials: "include" });
    if (response.ok) return await response.text();
    status = ` (HTTP ${response.status})`;
    const { error } = await response.json();
    throw new CallError(error.code, error.message);
  } catch (cause) {
    if (cause instanceof CallError) throw cause;
    // A browser does not tell a page whether a server is down or has refused its origin.
    throw new CallError("unreachable", `The server cannot be reached${status}, or does not allow this page's origin.`, cause);
  }
}

/** @param {RTCPeerConnection} peer @returns {Promise<void>} */
function gathered(peer) {
  return new Promise((resolve) => {
    setTimeout(resolve, GATHER_WAIT);
    peer.onicegatheringstatechange = () => peer.iceGatheringState === "complete" && resolve();
    if (peer.iceGatheringState === "complete") resolve();
  });
}

/** @param {EventTarget} target @param {string} type @param {AbortSignal} signal */
function until(target, type, signal) {
  return new Promise((resolve, reject) => {
    target.addEventListener(type, resolve, { signal });
    signal.addEventListener("abort", () => reject(signal.reason));
  });
}

/** Meter measures a track, and plays nothing. */
class Meter {
  #context;
  #analyser;
  #samples = new Float32Array(2048);
  /** @type {MediaStreamAudioSourceNode | undefined} */ #source;

  /** @param {AudioContext} context */
  constructor(context) {
    this.#context = context;
    this.#analyser = new AnalyserNode(context, { fftSize: this.#samples.length });
  }

  /** @param {MediaStreamTrack} track */
  watch(track) {
    this.#source?.disconnect();
    this.#source = this.#context.createMediaStreamSource(new MediaStream([track]));
    this.#source.connect(this.#analyser);
    if (this.#context.state === "suspended") this.#context.resume().catch(() => {}); // it may be closed meanwhile
  }

  /** From 0 at -60 dBFS to 1 at -10. */
  get level() {
    this.#analyser.getFloatTimeDomainData(this.#samples);
    const power = this.#samples.reduce((sum, sample) => sum + sample * sample, 0) / this.#samples.length;
    return Math.min(1, Math.max(0, (10 * Math.log10(power) + 60) / 50));
  }
}
