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
  calls: boolean;
  loop: boolean;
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

interface Sheet {
  title: string;
  names: string[];
  columns: Column[];
  /** For each row, if the sheet has them: whose lane its name leads to, and its line of code. */
  actors?: number[];
  places?: string[];
}

/** A line that ran, or the part of one between two switches. */
interface Row {
  actor: number;
  place: number;
  event: number;
  step: number;
  accesses: [variable: string, value: string, writes: boolean][];
  resumes: boolean;
  leaves: boolean;
  again: string;
}

interface Interleaving {
  rows: Row[];
  initial: [variable: string, value: string][];
  /** The row of each side of the race. */
  racing: number[];
  loop: [start: number, stop: number];
  isCut: boolean;
  /** For each event, how many rows have begun by then. */
  begun: Int32Array;
  /** The rows during which a thread was switched out in the middle of a slice. */
  stood: Table<"actor" | "start" | "stop">;
}

type Changes = Table<"event" | "of"> & { value: Float64Array };
type Axis = "time" | "steps" | "lines";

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
  isTimed: boolean;
  end: number;
  states: string[];
  times: Float64Array;
  /** For each event, and then the end, an index into `times`. */
  moment: Int32Array;
  names: string[];
  actors: Table<"order" | "dispatcher" | "priority" | "isAgent" | "isReal">;
  /** The lanes that groups share, and the one that each actor is in. */
  groups: Table<"of" | "size"> & { names: string[] };
  marks: { [kind in "release" | "deadline" | "missed"]: { actor: Int32Array; time: Float64Array } };
  deadlines: Table<"actor" | "enter" | "leave"> & { due: Float64Array };
  dispatchers: DispatcherInfo[];
  spans: Table<"state" | "begin" | "offsets">;
  dues: { span: Int32Array; time: Float64Array };
  arrows: Table<"sender" | "receiver" | "begin" | "finish">;
  findings: Finding[];
  why: { [span: string]: string | undefined };
  slices: Table<"span" | "route" | "priority" | "worker" | "template" | "other" | "via">;
  departures: Table<"event" | "step" | "row">;
  templates: string[];
  /** For each slot n0, n1… of the templates, its number at each step. */
  numbers: Float64Array[];
  outside: string;
  /** Indexes into `places`: three for each slice, and `first` for each actor. */
  lines: Table<"start" | "work" | "stop" | "first">;
  places: { label: string; code: string; file: number; line: number }[];
  files: { title: string; lines: [number: number, text: string][] }[];
  interleaving: Interleaving | null;
  /** The actors that an exception ended. */
  failed: number[];
  prints: Notes;
  stays: Table<"actor" | "route" | "priority" | "enter" | "leave">;
  priorities: Table<"event" | "actor" | "priority" | "inherited">;
  /** What policies show beside actors. A row's numbers are the `figures` from `first` on. */
  notes: Table<"event" | "actor" | "text" | "first"> & { figures: Float64Array; texts: string[] };
  depths: (Table<"event" | "depth"> & { name: string; colour: number; lasts: boolean })[];
  workers: Changes;
  capacities: Changes;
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
  leading: Sheet[];
  recordStats: Sheet;
  curves: [Float64Array, Float64Array][];
  stats: Column[];
  bandStats: Sheet;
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
  _line: number;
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
/** A group's lane has `members`, and for each of its spans the `reach` of that and all before it. */
type Lane = {
  label: string;
  actor: number;
  spans: Int32Array;
  members?: number[];
  reach?: Int32Array;
};
type Child = Node | string | null | false;
