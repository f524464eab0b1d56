// The record that record.py makes. Actors, resources, routes and events go by their numbers, and a
// row with `enter` and `leave` holds just before event e if enter < e <= leave.

type Table<Name extends string> = { [name in Name]: Int32Array };
type Notes = Table<"event" | "actor"> & { text: string[] };

interface Column {
  name: string;
  values: Int32Array | Float64Array;
}

interface DispatcherInfo {
  name: string;
  policy: string;
  workers: number;
  captions: string[];
  banded: boolean;
  thread: boolean;
}

interface ResourceInfo {
  role: string;
  name: string;
  /** 0 where there is no bound. */
  size: number;
  buffers: boolean;
  setting: number;
  ceiling: number | null;
  preference: string;
  inherits: boolean;
  byPriority: boolean;
}

interface Finding {
  kind: string;
  text: string;
  step: number;
  cycle: [who: string, waitsOn: string][];
}

interface RunRecord {
  status: string;
  headline: string;
  note?: string;
  definitions: string[];
  firstStep: number;
  /**
   * Only in the recent part of a run that plays, which has no figures. The events before `begin`
   * set the scene, and `losses` are those from before it.
   */
  part?: { begin: number; losses: [route: number, outcome: number, count: number][] };
  opensAtEnd: boolean;
  end: number;
  states: string[];
  times: Float64Array;
  /** For each event, and then the end, an index into `times`. */
  moment: Int32Array;
  names: string[];
  actors: Table<"order" | "dispatcher" | "priority" | "isAgent">;
  dispatchers: DispatcherInfo[];
  spans: Table<"state" | "begin" | "offsets">;
  dues: { span: Int32Array; time: Float64Array };
  arrows: Table<"sender" | "receiver" | "begin" | "finish">;
  findings: Finding[];
  why: { [span: string]: string | undefined };
  slices: Table<"span" | "route" | "priority" | "worker" | "template" | "other" | "via">;
  departures: Int32Array;
  templates: string[];
  /** For each slot n0, n1… of the templates, its number at each step. */
  numbers: Float64Array[];
  outside: string;
  lines: Table<"start" | "work" | "stop">;
  places: { label: string; code: string }[];
  prints: Notes;
  stays: Table<"actor" | "route" | "priority" | "enter" | "leave">;
  priorities: Table<"event" | "actor" | "priority" | "inherited">;
  /** What policies show beside actors. A row's numbers are the `figures` from `first` on. */
  notes: Table<"event" | "actor" | "text" | "first"> & { figures: Float64Array; texts: string[] };
  depths: (Table<"event" | "depth"> & { priority: number })[];
  resources: ResourceInfo[];
  waits: Table<"actor" | "resource" | "sends" | "enter" | "leave"> & { ask: Float64Array };
  holds: Table<"actor" | "resource" | "enter" | "leave"> & { ask: Float64Array };
  levels: Table<"event" | "resource"> & { value: Float64Array };
  buffered: Table<"resource" | "enter" | "leave" | "text">;
  texts: string[];
  switches: Table<"event" | "resource" | "on">;
  preferences: Table<"event" | "resource"> & { text: string[] };
  routes: { mailbox: number; kind: string; agent: number; limit: number; own: boolean }[];
  limits: { agent: number; kind: string; most: number; reaction: string }[];
  outcomes: { name: string; overLimit: boolean }[];
  losses: Table<"event" | "route" | "outcome">;
  timers: Table<"route" | "enter" | "leave"> & { due: Float64Array };
  modes: Notes;
  leading: { title: string; names: string[]; columns: Column[] }[];
  recordStats: { title: string; names: string[]; columns: Column[] };
  curves: [Float64Array, Float64Array][];
  stats: Column[];
  bandStats: { names: string[]; columns: Column[] };
}

interface Palette {
  background: string;
  text: string;
  muted: string;
  grid: string;
  alert: string;
  states: { [state: string]: string };
  bands: string[];
  kinds: string[];
}

/** The kernel behind a dashboard. A saved page has none. */
interface Kernel {
  ask(what: "step" | "play" | "pause"): void;
  why(actor: number, event: number): Promise<string>;
}

/** The part of anywidget's model that is used. */
interface Model {
  get<Name extends keyof Traits>(name: Name): Traits[Name];
  set<Name extends keyof Traits>(name: Name, value: Traits[Name]): void;
  save_changes(): void;
  send(content: object): void;
  on(event: string, listener: (reply: Reply, buffers: DataView<ArrayBuffer>[]) => void): void;
}

interface Traits {
  _position: number;
  speed: number;
  _panels: string[];
  _record: DataView<ArrayBuffer> | null;
  _revision: number;
  _player: PlayerState;
  _output: string;
  _page: number;
}

/**
 * The first four are the kernel's own. It is "silent" while the kernel does not answer. Without a
 * kernel it is "gone", or "lost" if it was playing then.
 */
type PlayerState = "playing" | "waiting" | "paused" | "over" | "silent" | "gone" | "lost";
type Reply = { revision: number } | { pulse: true } | { ticket: number; why: string };
type Run = import("./run.js").Run;
type View = import("./view.js").View;
type State = ReturnType<typeof import("./state.js").stateAt>;
type Scale = import("./scale.js").Scale;
type Lane = { label: string; actor: number; spans: Int32Array };
type Child = Node | string | null | false;
