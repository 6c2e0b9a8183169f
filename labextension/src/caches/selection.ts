/** The rows of the inspector's list that its buttons act on. */

import type { CachedFile } from './requests';

export interface Selection {
  /** The search whose list the rows were picked from. */
  readonly search: string;
  /** The row whose column map is shown. */
  readonly chosen: CachedFile | null;
  readonly ticked: readonly CachedFile[];
}

/** Only rows that were picked from the list of `search` count, since another list may not show them. */
export function within(selection: Selection | null, search: string): Selection {
  return selection?.search === search ? selection : { search, chosen: null, ticked: [] };
}

/** A file has one row for each tier and node that holds it. */
export function isSameRow(one: CachedFile, other: CachedFile | null): boolean {
  return one.key === other?.key && one.kind === other.kind && one.node === other.node;
}

export function toggled(selection: Selection, file: CachedFile): Selection {
  const others = selection.ticked.filter((each) => !isSameRow(each, file));
  return { ...selection, ticked: others.length < selection.ticked.length ? others : [...others, file] };
}

/** The ticked rows, or else the chosen one. */
export function picked({ chosen, ticked }: Selection): readonly CachedFile[] {
  return ticked.length || !chosen ? ticked : [chosen];
}
