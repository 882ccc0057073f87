// What src/web/answers.rs and src/web/archive.rs serialize.

/** RFC 3339 from the API, or Unix milliseconds from an archive. */
type Time = string | number;
type EventKind = "merge" | "split" | "dissolve" | "form" | "grow" | "shrink" | "resume";
type Leaders = Record<number, string[] | undefined>;

interface Health {
  phase: "starting" | "running" | "standby";
  problem: string | null;
  records: number;
  rejected: number;
  lag: number | null;
}

interface Status {
  health: Health;
  revision: number;
  feeds: (string | null)[];
  communities: number;
  members: number;
  events: number;
  time: Time | null;
}

interface Part {
  community: number;
  size: number;
  members: string[];
}

interface Brief {
  id: string;
  seq: number;
  type: EventKind;
  time: Time;
  before: Part[];
  after: Part[];
  confidence: number;
  headline: string;
}

interface LinkCounts {
  steps: number;
  inside: number;
  between: number;
  feed: number;
}

interface Told extends Brief {
  sentence: string;
  evidence: {
    began: Time;
    before: LinkCounts;
    after: LinkCounts;
    carriers: string[];
    ties: { actors: [string, string]; before: number; after: number }[];
  };
}

interface State {
  time: Time;
  size: number;
  na: number;
  sc: number | null;
  hi: number | null;
}

interface Summary extends State, Part {
  since: Time;
  ended: Time | null;
  heir: number | null;
}

interface Move {
  time: Time;
  community: number | null;
}

interface Actor {
  actor: string;
  history: Move[];
}

interface ActorSummary extends Actor {
  leaders: Leaders;
}

interface ActorDetail extends ActorSummary {
  steps: Time[];
}

interface CommunityDetail extends Summary {
  history: State[];
  timeline: Actor[];
  steps: Time[];
  leaders: Leaders;
}

interface Band {
  community: number;
  members: string[];
  heir: number | null;
  sizes: [Time, number][];
}

interface Flow {
  steps: Time[];
  total: number;
  bands: Band[];
  events: Brief[];
}

interface Page<T> {
  total: number;
  items: T[];
}

type Slice = { offset: number; limit: number };
type EventFilter = { type?: EventKind[]; community?: number; actor?: string };

/** One feed's answers, from the API or from an archive. What is not there is an error. */
interface Source {
  status(): Promise<Status>;
  flow(): Promise<Flow>;
  communities(slice: Slice): Promise<Page<Summary>>;
  community(id: string): Promise<CommunityDetail>;
  actors(q: string, slice: Slice): Promise<Page<ActorSummary>>;
  actor(name: string): Promise<ActorDetail>;
  events(filter: EventFilter, slice: Slice): Promise<Page<Brief>>;
  event(id: string): Promise<Told>;
}

type PackedState = [time: number, size: number, na: number, sc: number | null, hi: number | null];

interface PackedFeed {
  feed: string | null;
  flow: Flow;
  events: Told[];
  communities: [id: number, since: number, heir: number | null, string[], PackedState[]][];
  actors: [name: string, moves: [time: number, community: number | null][]][];
}

interface Archive {
  title: string;
  health: Health;
  feeds: PackedFeed[];
}

/** A band of the flow chart, placed. Columns are steps, and the rest is in pixels. */
interface Lane {
  band: Band;
  /** Its size in each column; 0 where it did not exist. */
  sizes: number[];
  first: number;
  last: number;
  /** Where its middle runs. */
  y: number;
}

/** What a lane takes in each column, around its middle. */
type Room = ([above: number, below: number] | null)[];
