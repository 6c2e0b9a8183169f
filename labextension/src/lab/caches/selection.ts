/** The rows of the inspector's list that its buttons act on. */

import type { CachedFile } from '../api/shapes';

export interface FileSelection {
  /** The search whose list the rows were picked from. */
  readonly search: string;
  /** The row whose column map is shown. */
  readonly chosen: CachedFile | null;
  readonly ticked: readonly CachedFile[];
}

/**
 * Return the selection if it was made in the list of `search`, or else an empty one: another list may hide its rows.
 */
export function selectionFor(selection: FileSelection | null, search: string): FileSelection {
  return selection?.search === search ? selection : { search, chosen: null, ticked: [] };
}

/** Compare rows, not files: a file has one row for each tier and node that holds it. */
export function isSameRow(one: CachedFile, other: CachedFile | null): boolean {
  return one.key === other?.key && one.kind === other.kind && one.node === other.node;
}

export function toggled(selection: FileSelection, file: CachedFile): FileSelection {
  const others = selection.ticked.filter((each) => !isSameRow(each, file));
  return { ...selection, ticked: others.length < selection.ticked.length ? others : [...others, file] };
}

/** Return the rows that the buttons act on: the ticked ones, or else the chosen one. */
export function targetRows({ chosen, ticked }: FileSelection): readonly CachedFile[] {
  return ticked.length || !chosen ? ticked : [chosen];
}
