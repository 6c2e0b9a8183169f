/** Dialogs that preview a change to a cache. Each resolves to true if the user confirms. */

import { Dialog, showDialog } from '@jupyterlab/apputils';
import * as React from 'react';

import { LocationList } from '../../shared/components/location';
import { counted, formatBytes, formatCount } from '../../shared/format';
import type { CacheSource } from '../api/data-client';
import type { Evicted, WarmPreview } from '../api/shapes';
import { titleOf } from './source';

const LISTED = 100;

async function confirm(title: string, body: React.ReactNode, button: Dialog.IButton): Promise<boolean> {
  const answer = await showDialog({
    title,
    body: <div className="hepdeck-Confirm">{body}</div>,
    buttons: [Dialog.cancelButton(), button],
    defaultButton: button.displayType === 'warn' ? 0 : 1,
  });
  return answer.button.accept;
}

function AffectedFiles(props: { files: { url: string; note?: string }[]; total: number }): React.ReactElement {
  return (
    <LocationList files={props.files} aria-label="Files" tabIndex={0}>
      {props.total > props.files.length && <li>and {formatCount(props.total - props.files.length)} more</li>}
    </LocationList>
  );
}

function listOf({ files, largest }: Evicted): React.ReactElement {
  const listed = largest.map(({ url, kind, node, bytes_cached }) => ({
    url,
    note: `${formatBytes(bytes_cached)} ${node ? `on ${node}` : kind === 'reuse' ? 'stored' : `in ${kind}`}`,
  }));
  return <AffectedFiles files={listed} total={files} />;
}

export function confirmEviction(preview: Evicted, source: CacheSource): Promise<boolean> {
  return confirm(
    `Evict ${counted(preview.files, 'file')}?`,
    <>
      <p>
        {titleOf(source)}: this frees {formatBytes(preview.bytes)}. The origins keep their files.{' '}
        {preview.remarks.join(' ')}
      </p>
      <p>
        Stored results and columns stay, so a run that can reuse them still fetches nothing. To clear those, choose{' '}
        <i>Results and columns</i> in the Cache menu.
      </p>
      {listOf(preview)}
    </>,
    Dialog.warnButton({ label: 'Evict' }),
  );
}

/** Confirm the clearing of all that is stored of some files, or of one column. */
export function confirmClearing(preview: Evicted, source: CacheSource, column?: string): Promise<boolean> {
  return confirm(
    column === undefined ? 'Clear stored results and columns?' : 'Clear a stored column?',
    <>
      <p>
        {titleOf(source)}: this frees {formatBytes(preview.bytes)}.{' '}
        {column === undefined ? (
          'The next run computes its results again.'
        ) : (
          <>
            A run that needs <code>{column}</code> reads or computes it again. Stored results stay.
          </>
        )}{' '}
        {preview.remarks.join(' ')}
      </p>
      <p>
        <b>No file of yours is changed or deleted.</b> What goes was made from {counted(preview.files, 'file')}:
      </p>
      {listOf(preview)}
    </>,
    Dialog.warnButton({ label: 'Clear' }),
  );
}

export function confirmPin(urls: string[], pinned: boolean): Promise<boolean> {
  const verb = pinned ? 'Pin' : 'Unpin';
  return confirm(
    `${verb} ${counted(urls.length, 'file')}?`,
    <>
      <p>
        {pinned
          ? 'A pinned file stays when the cache is full, so others go sooner.'
          : 'A file that is not pinned may be evicted when the cache is full.'}{' '}
        This holds in every tier and on every node.
      </p>
      <AffectedFiles files={urls.slice(0, LISTED).map((url) => ({ url }))} total={urls.length} />
    </>,
    Dialog.okButton({ label: verb }),
  );
}

export function confirmWarming({ files, bytes, bytes_cached }: WarmPreview, cluster: string): Promise<boolean> {
  return confirm(
    `Warm ${counted(files, 'file')}?`,
    <p>
      These columns take {formatBytes(bytes)} in {files === 1 ? 'the file' : 'the first file'}
      {bytes_cached !== null && `, of which ${formatBytes(bytes_cached)} is cached`}.{' '}
      {files > 1 && `If the others are alike, that makes ${formatBytes(files * bytes)} in all. `}
      The workers of {cluster} will fetch what is missing.
    </p>,
    Dialog.okButton({ label: 'Warm' }),
  );
}
