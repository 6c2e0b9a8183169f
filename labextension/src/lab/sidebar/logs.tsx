import { Dialog, showDialog } from '@jupyterlab/apputils';
import { Button } from '@jupyterlab/ui-components';
import * as React from 'react';

import { Empty, Failure, Loading } from '../../shared/components/notices';
import { formatCount } from '../../shared/format';
import { useFetched } from '../../shared/hooks/fetched';
import type { Client } from '../api/client';

const LENGTHS = [200, 2000, 10_000] as const;

/** Show a cluster's logs, beginning with the one named `first`. */
export async function showLogs(client: Client, cluster: string, first: string): Promise<void> {
  await showDialog({
    title: `Logs of ${cluster}`,
    body: <Logs client={client} cluster={cluster} first={first} />,
    buttons: [Dialog.okButton({ label: 'Close' })],
  });
}

function Logs({ client, cluster, first }: { client: Client; cluster: string; first: string }): React.ReactElement {
  const [log, setLog] = React.useState(first);
  const [lines, setLines] = React.useState<number>(LENGTHS[0]);
  const names = useFetched(React.useCallback(() => client.logs(cluster), [client, cluster]));
  const text = useFetched(React.useCallback(() => client.log(cluster, log, lines), [client, cluster, log, lines]));

  const box = React.useRef<HTMLPreElement>(null);
  React.useLayoutEffect(() => {
    box.current?.scrollTo({ top: box.current.scrollHeight });
  }, [text.value]);

  function refresh(): void {
    names.reload();
    text.reload();
  }

  return (
    <div className="hepdeck-Dialog hepdeck-Logs">
      <header>
        {/* Not HTMLSelect, whose caret is drawn twice in a dialog. */}
        <div className="hepdeck-Field">
          <select aria-label="Log" value={log} onChange={({ target }) => setLog(target.value)}>
            {[...new Set([...(names.value ?? []), log])].map((name) => (
              <option key={name}>{name}</option>
            ))}
          </select>
        </div>
        <div className="hepdeck-Field">
          <select aria-label="Length" value={lines} onChange={({ target }) => setLines(Number(target.value))}>
            {LENGTHS.map((length) => (
              <option key={length} value={length}>
                Last {formatCount(length)} lines
              </option>
            ))}
          </select>
        </div>
        <Button className="hepdeck-Button" onClick={refresh}>
          Refresh
        </Button>
      </header>
      {text.failure && <Failure>{text.failure}</Failure>}
      {!text.failure && text.value === null && <Loading>Reading the log…</Loading>}
      {text.value === '' && <Empty>Nothing has been written to it yet.</Empty>}
      {text.value && (
        <pre ref={box} className="hepdeck-Preformatted" tabIndex={0}>
          {text.value}
        </pre>
      )}
    </div>
  );
}
