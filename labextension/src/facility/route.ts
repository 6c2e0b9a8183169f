/** The route is kept in the URL's fragment, so that links, Back and a reload work under any prefix. */

import * as React from 'react';

export type Parameters = Record<string, string | number | null | undefined>;

export interface Route {
  readonly page: string;
  readonly parameters: URLSearchParams;
}

export function link(page: string, parameters: Parameters = {}): string {
  const given = Object.entries(parameters).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  return `#${page}${given.length ? `?${new URLSearchParams(given).toString()}` : ''}`;
}

export function parse(hash: string): Route {
  const [page = '', ...query] = hash.replace(/^#/, '').split('?');
  return { page, parameters: new URLSearchParams(query.join('?')) };
}

export function navigate(page: string, parameters?: Parameters): void {
  location.hash = link(page, parameters);
}

/** Keep a page's state in its URL for a reload, without a step in the history or a new render. */
export function remember(page: string, parameters: Parameters): void {
  if (parse(location.hash).page === page && location.hash !== link(page, parameters)) {
    history.replaceState(null, '', link(page, parameters));
  }
}

function subscribe(listener: () => void): () => void {
  addEventListener('hashchange', listener);
  return () => removeEventListener('hashchange', listener);
}

export function useRoute(): Route {
  const hash = React.useSyncExternalStore(subscribe, () => location.hash);
  return React.useMemo(() => parse(hash), [hash]);
}
