// What src/report/figure.rs and src/report/mod.rs serialize. JSON writes NaN as null.

type Child = Node | string | number | false | null | undefined | Child[];
type Attributes = Record<string, string | number | boolean | null | undefined | EventListener>;
type Paint = string;
type Cell = string | number | null;

/** Draws a picture of the given width in pixels. */
type Drawing = (width: number) => SVGSVGElement;

interface Axis {
  label: string;
  scale: "linear" | "log" | "time";
  domain?: [number, number] | null;
  whole?: boolean;
}

interface Series {
  name: string;
  mark: "line" | "dashed" | "area" | "dots" | "columns";
  points: [number | null, number | null][];
  sizes?: number[];
  labels?: string[];
  paint?: Paint;
}

interface Chart {
  x: Axis;
  y: Axis;
  series: Series[];
  rules?: [number, string][];
  height?: number;
}

interface Bars {
  label: string;
  groups: string[];
  series: [string, (number | null)[]][];
}

interface Heatmap {
  x_label: string;
  y_label: string;
  columns: string[];
  rows: string[];
  values: (number | null)[][];
  domain: [number, number];
}

interface ActorTime {
  columns: string[];
  actors: string[];
  cells: [row: number, column: number, community: number][];
}

interface Table {
  columns: string[];
  rows: Cell[][];
  best: ("highest" | "lowest" | null)[];
}

type Plot =
  | ({ kind: "chart" } & Chart)
  | ({ kind: "bars" } & Bars)
  | ({ kind: "heatmap" } & Heatmap)
  | ({ kind: "actor_time" } & ActorTime)
  | ({ kind: "table" } & Table);

interface Figure {
  title: string;
  caption: string;
  wide: boolean;
  plot: Plot;
}

interface FigureReport {
  title: string;
  subtitle: string;
  facts: [string, Cell][];
  warnings: string[];
  blocks: ({ heading: string } | { note: string } | { terms: string[] } | { figure: Figure })[];
}
