/** The facility's routes, relative to the page. */

import createClient from 'openapi-fetch';

import type { components, paths } from './schema';

export type Shapes = components['schemas'];

const token = document.querySelector<HTMLMetaElement>('meta[name=xsrf-token]')?.content ?? '';

export const api = createClient<paths>({
  baseUrl: new URL('.', location.href).href,
  headers: { 'X-XSRFToken': token },
});

/** The body of a good answer. Anything else becomes an error that is fit to show. */
export async function answer<T>(asking: Promise<{ data?: T; error?: unknown; response: Response }>): Promise<T> {
  const { data, error, response } = await asking.catch(() => {
    throw new Error('The facility does not answer.');
  });
  if (response.status === 401 && !response.url.endsWith('/session')) {
    throw new Error('You are no longer signed in. Reload the page.');
  }
  if (!response.ok) {
    const { message } = (error ?? {}) as Partial<Shapes['Refusal']>;
    throw new Error(message ?? `The facility does not answer (HTTP ${response.status}).`);
  }
  return data as T;
}

export function fetchOverview(): Promise<Shapes['Overview']> {
  return answer(api.GET('/api/caches'));
}

export function fetchQuotas(): Promise<Shapes['Quotas']> {
  return answer(api.GET('/api/quotas'));
}
