/** The histograms and numbers that one or two runs gave. */

import { HTMLSelect } from '@jupyterlab/ui-components';
import * as React from 'react';

import { counted } from '../../../shared/format';
import { TableHead } from '../heading';
import { Overlay } from './overlay';
import type { ComparedResult } from './requests';

function remarkOn({ differs, values }: ComparedResult): string {
  if (values.length < 2) {
    return '';
  }
  return values.includes(null) ? `only ${values[0] === null ? 'later' : 'earlier'}` : differs ? 'differs' : 'same';
}

export function Results({ results }: { results: ComparedResult[] }): React.ReactElement {
  const [chosen, choose] = React.useState(0);
  const histograms = results.filter(({ curves }) => curves.length);
  const histogram = histograms[chosen];
  const isCompared = results[0]?.values.length === 2;
  const shared = results.filter(({ values }) => !values.includes(null));
  const differing = shared.filter(({ differs }) => differs).length;
  let summary = 'The runs have none in common';
  if (shared.length) {
    summary = `${differing || 'None'} of ${counted(shared.length, 'result')} ${differing > 1 ? 'differ' : 'differs'}`;
  }
  return (
    <section aria-label="Results">
      <h3>
        Results
        {isCompared && <small>{summary}</small>}
      </h3>
      {!results.length && (
        <p className="hepdeck-Advice">
          None are kept: only a run that is done has any, and only numbers and histograms.
        </p>
      )}
      {histogram && (
        <>
          <HTMLSelect
            aria-label="Histogram"
            value={chosen}
            options={histograms.map((each, at) => ({
              value: at,
              label: remarkOn(each) ? `${each.name} (${remarkOn(each)})` : each.name,
            }))}
            onChange={(event) => choose(Number(event.target.value))}
          />
          <Overlay result={histogram} />
        </>
      )}
      {results.length > 0 && (
        <div className="hepdeck-Comparison-table" tabIndex={0}>
          <table className="hepdeck-Figures" aria-label="Totals">
            <TableHead titles={['Result', ...(isCompared ? ['Earlier', 'Later', 'Change'] : ['Value'])]} />
            <tbody>
              {results.map((result, at) => (
                <tr key={at} data-differs={result.differs}>
                  <th scope="row">
                    {result.name}
                    {result.curves.length > 0 && ', total'}
                  </th>
                  {result.values.map((value, run) => (
                    <td key={run}>{value ?? '–'}</td>
                  ))}
                  {isCompared && <td>{remarkOn(result)}</td>}
                </tr>
              ))}
            </tbody>
          </table>
        </div>
      )}
    </section>
  );
}
