import * as React from 'react';

import { ActionButton } from '../../shared/components/button';
import { formatCount } from '../../shared/format';
import { download } from '../components/download';
import { formatEfficiency, formatYield } from './numbers';
import type { CutFlowRow, CutResults } from './shapes';

export const CutFlowSection = React.memo(function CutFlowSection(props: {
  results: CutResults;
  isCurrent: boolean;
}): React.ReactElement {
  const { results, isCurrent } = props;
  const { rows } = results.cut_flow;
  const isWeighted = rows.some(({ weighted }) => weighted !== null);
  const headingOf = (row?: CutFlowRow) => [row?.sample, row?.selection].filter(Boolean).join(': ');
  return (
    <section aria-label="Cut flow" className="hepdeck-CutFlow" data-current={isCurrent}>
      <div className="hepdeck-Cuts-bar">
        <h4>Cut flow {!isCurrent && <small>Out of date</small>}</h4>
        <ActionButton
          disabled={!isCurrent}
          title="Download as CSV"
          onClick={() => download('cut-flow.csv', results.csv)}
        >
          CSV
        </ActionButton>
        <ActionButton
          disabled={!isCurrent}
          title="Download as LaTeX"
          onClick={() => download('cut-flow.tex', results.latex)}
        >
          LaTeX
        </ActionButton>
      </div>
      <div className="hepdeck-Cuts-table" role="group" aria-label="Events after each cut" tabIndex={0}>
        <table>
          <thead>
            <tr>
              <th>Cut</th>
              <th>Entries</th>
              {isWeighted && <th>Yield</th>}
              <th title="The share of the row above">Efficiency</th>
              <th title="The share of all events">Cumulative</th>
            </tr>
          </thead>
          <tbody>
            {rows.map((row, index) => (
              <React.Fragment key={index}>
                {headingOf(row) !== headingOf(rows[index - 1]) && (
                  <tr>
                    <th colSpan={isWeighted ? 5 : 4}>{headingOf(row)}</th>
                  </tr>
                )}
                <tr>
                  <td title={row.cut}>{row.cut}</td>
                  <td>{formatCount(row.entries)}</td>
                  {isWeighted && <td>{row.weighted === null ? '' : formatYield(row.weighted, row.error ?? 0)}</td>}
                  <td>{formatEfficiency(row.efficiency)}</td>
                  <td>{formatEfficiency(row.cumulative)}</td>
                </tr>
              </React.Fragment>
            ))}
          </tbody>
        </table>
      </div>
    </section>
  );
});
