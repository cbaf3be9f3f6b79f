/** What the server tells the page. `views.py` makes these. */

export type Span = [start: number, end: number];
export type Bout = [label: string, start: number, end: number];

export interface Recording {
  name: string;
  seconds: number | null;
  labelled: number;
  read: number;
  ready: boolean;
  error: string;
}

export interface Figure {
  seconds: number;
  frame_accuracy: number;
  mean_f1: number;
  mean_f1_interval: Span;
  f1: Record<string, number>;
}

export interface Overview {
  type: "overview";
  table: string;
  folder: string;
  unreadable: string;
  overwritten: number;
  backup: string;
  classes: string[];
  hasOverlaps: boolean;
  allowsOverlaps: boolean;
  recordings: Recording[];
  tracking: boolean;
  describing: boolean;
  learning: boolean;
  suggests: boolean;
  hasSavedModel: boolean;
  checks: number;
  leastChecks: number;
  figures: Figure[];
  saving: { step: string; share: number } | null;
  written: string[];
  leftOut: string[];
  outdated: boolean;
  saveError: string;
  notices: string[];
}

export interface Lanes {
  type: "lanes";
  recording: number;
  duration: number;
  gaps: Span[];
  bouts: Bout[];
  scored: Span[];
  suggestions: Bout[];
  guesses: Bout[];
  judged: boolean;
  faults: string[];
}

export interface Answer {
  type: "answer";
  id: number;
  error?: string;
  steps: number;
  recording?: number;
  start?: number;
  end?: number;
  reason?: Reason;
}

export interface Edit {
  remove?: Bout;
  add?: Bout[];
  unscore?: Span;
  suggested?: Span[];
}

export interface Frame {
  number: number;
  start: number;
  end: number;
  jpeg: Blob;
}

export type Reason = "doubt" | "random" | "check";

/** A stretch that is selected. If "Next" chose it, it has a reason, the suggestions of then, and that time in ms. */
export interface Stretch {
  start: number;
  end: number;
  reason?: Reason;
  suggested?: Bout[];
  shownAt?: number;
  /** The suggestions in it that the user has dealt with, each with the step that did. */
  answered?: { bout: Bout; step: number }[];
}

/** The frame that was on screen when a command was given, and that time in ms. */
export interface Moment {
  start: number;
  end: number;
  givenAt: number;
}

export interface Item {
  kind: "bout" | "suggestion";
  bout: Bout;
}
