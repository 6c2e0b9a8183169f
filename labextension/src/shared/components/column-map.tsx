import * as React from 'react';

import { ColumnList, type ColumnData } from './column-list';
import { optionsFromNames, SelectField } from './fields';

/** A cached file's columns, the most cached first, with a menu of its trees if it has several. */
export function ColumnMap(props: {
  columns: ColumnData;
  /** The tree that the user has chosen, which `columns` may not show yet. */
  tree: string | null | undefined;
  onTree: (tree: string) => void;
}): React.ReactElement {
  const { trees, map } = props.columns;
  return (
    <ColumnList columns={props.columns} cachedFirst>
      {trees.length > 1 && (
        <SelectField
          title="Tree"
          value={props.tree ?? map.tree}
          options={optionsFromNames(trees)}
          onChange={props.onTree}
        />
      )}
    </ColumnList>
  );
}
