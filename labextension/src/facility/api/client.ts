/** The client for the facility's routes, whose URLs are relative to the page. */

import createClient from 'openapi-fetch';

import type { components, paths } from './schema';

export type Shapes = components['schemas'];

const token = document.querySelector<HTMLMetaElement>('meta[name=xsrf-token]')?.content ?? '';

export const api = createClient<paths>({
  baseUrl: new URL('.', location.href).href,
  headers: { 'X-XSRFToken': token },
});

/** Return the body of a successful response, or throw an Error whose message is fit to show. */
export async function unwrap<T>(request: Promise<{ data?: T; error?: unknown; response: Response }>): Promise<T> {
  const { data, error, response } = await request.catch(() => {
    throw new Error('The facility does not answer.');
  });
  if (response.status === 401 && !response.url.endsWith('/session')) {
    throw new Error('You are no longer signed in. Reload the page.');
  }
  if (!response.ok) {
    const { message } = (error ?? {}) as Partial<Shapes['ErrorResponse']>;
    throw new Error(message ?? `The facility does not answer (HTTP ${response.status}).`);
  }
  return data as T;
}

export function fetchOverview(): Promise<Shapes['Overview']> {
  return unwrap(api.GET('/api/caches'));
}

export function fetchQuotas(): Promise<Shapes['Quotas']> {
  return unwrap(api.GET('/api/quotas'));
}
