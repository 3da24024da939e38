// What the server sends and takes: see calls.py, errands.py and tab.py. A sample goes by its row.

export interface Cluster {
  id: number;
  key: string;
  name: string;
  title: string;
  look: number; // shared by the clusters of one class
  size: number;
  checked: number;
  covers: number[];
}

export interface News {
  version: string;
  model: string;
  pile: string;
  noun: string;
  views: string[];
  sheet: [across: number, down: number];
  clusters: Cluster[];
  aside: number;
  copies: number; // that no other count includes
  moved: number; // by the last lesson that this tab took
  wouldMove: number | null; // by one that it has not taken yet
  canUndo: boolean;
  canRedo: boolean;
  isSaved: boolean;
  isLearning: boolean;
  hasNewPile: boolean;
  trouble: string;
}

export interface Sample {
  row: number;
  file: string;
  copies: number;
  status: "open" | "checked" | "aside";
  cluster: string;
  runnerUp: string | null;
}

export interface Detail extends Sample {
  paths: string[];
  scores: { cluster: string; score: number }[];
  outlierScore: number;
  neighbours: Sample[];
}

export interface Section {
  title: string;
  rows: number[];
}

export interface Estimate {
  accuracy: number;
  low: number;
  high: number;
  audited: number;
  right: number;
}

export interface Audit {
  drawn: number;
  left: number;
  aside: number;
  sections: Section[];
  estimate: Estimate | null;
}

export interface Tree {
  branches: { cluster: string; rows: number[] }[];
  forks: { k: number; x: number; y: number; start: number; stop: number }[];
  lines: string;
  cut: number;
}

export type Shown = "open" | "checked" | "all";
type Rows = { rows: number[] };
type Naming = { key: string; name: string };
type Nothing = Record<string, never>;

/** Each call's arguments, and its result. */
export interface Calls {
  poll: [Nothing, null];
  catch_up: [Nothing, null];
  ask: [Rows, Section[]];
  members: [{ key: string; shown: Shown; doubtful_first: boolean }, Section[]];
  listing: [{ name: "outliers" | "aside" | "changes" }, Section[]];
  search: [{ text: string }, Section[]];
  unreadable: [Nothing, { count: number; files: { path: string; error: string }[] }];
  tiles: [Rows, Sample[]];
  detail: [{ row: number }, Detail];
  map_clusters: [Nothing, number[]];
  answer: [Rows & { name: string }, { name: string; changed: number }];
  accept: [Rows, { unnamed: string | null; changed: number }];
  set_aside: [Rows, number];
  take_back: [Rows, number];
  undo: [{ again: boolean }, string | null];
  name: [Naming, string];
  rename: [Naming, string];
  merge: [{ keys: string[] }, string];
  questions: [{ count: number }, number[]];
  draw_audit: [Nothing, null];
  audit: [{ count: number }, Audit];
  findings: [{ name: "new_classes" | "duplicates" | "mistakes" }, Section[]];
  map_points: [Nothing, number[]];
  tree: [Nothing, Tree | null];
  split: [{ key: string; count: number }, null];
  save: [Nothing, null];
  table: [Nothing, string];
  sort_into: [
    { folder: string; copy: boolean; symlink: boolean },
    { count: number; folder: string },
  ];
}
