import { Button, FormComponent } from '@jupyterlab/ui-components';
import * as React from 'react';

import { Failure, Warning } from '../../shared/components/notices';
import { useAction } from '../../shared/hooks/action';
import type { Client } from '../api/client';
import type { BackendInfo, StartRequest } from '../api/shapes';
import { changedOptions, formSchema, restoredValues, VALIDATOR, type Values } from './fields';
import { showScript } from './preview';
import { FieldTemplate } from './template';

const TEMPLATES = { FieldTemplate };
const CONTEXT = {};
// A schema begins with the options that all backends share. Users change those least often, so they go last.
const LAST = ['cache', 'cache_limit', 'slow_mounts', 'offline', 'idle_minutes'];

export function StartForm(props: {
  backend: BackendInfo;
  remembered: Values;
  client: Client;
  onStarted: (options: Values) => Promise<void>;
}): React.ReactElement {
  const { backend, client } = props;
  const schema = React.useMemo(() => formSchema(backend), [backend]);
  const uiSchema = React.useMemo(
    () => ({
      name: { 'ui:placeholder': backend.name },
      'ui:order': [...new Set(['name', ...(schema.required ?? []), '*', ...LAST])],
    }),
    [backend, schema],
  );
  const [{ values, dropped }, setForm] = React.useState(() => restoredValues(backend, props.remembered));
  const action = useAction();
  const [starting, setStarting] = React.useState(false);

  function request(): StartRequest {
    const name = (values.name as string | undefined) ?? null;
    return { backend: backend.name, name, options: changedOptions(backend, values) };
  }

  async function start(): Promise<void> {
    setStarting(true);
    await client.start(request()).finally(() => setStarting(false));
    // Clear the name, which is now in use, and keep the options for the next cluster.
    setForm((form) => ({
      values: Object.fromEntries(
        Object.entries(form.values).filter(([key, value]) => key !== 'name' || value !== values.name),
      ),
      dropped: [],
    }));
    await props.onStarted(changedOptions(backend, values));
  }

  return (
    <>
      {dropped.length > 0 && <Warning>No longer allowed as you last set it: {dropped.join(', ')}.</Warning>}
      <FormComponent
        noHtml5Validate
        focusOnFirstError
        idPrefix="hepdeck"
        schema={schema}
        uiSchema={uiSchema}
        validator={VALIDATOR}
        templates={TEMPLATES}
        formContext={CONTEXT}
        formData={values}
        showErrorList={false}
        onChange={({ formData }) => setForm({ values: formData ?? {}, dropped })}
        onSubmit={() => action.run(start)}
        // The errors are shown at their fields. Without a handler RJSF also logs them.
        onError={() => undefined}
      >
        <footer>
          {action.failure && <Failure>{action.failure}</Failure>}
          <Button
            type="button"
            className="hepdeck-Button"
            disabled={action.busy}
            onClick={() => action.run(async () => showScript(backend.title, await client.preview(request())))}
          >
            Preview script
          </Button>
          <Button type="submit" className="jp-mod-styled jp-mod-accept" disabled={action.busy}>
            {starting ? 'Starting…' : 'Start'}
          </Button>
        </footer>
      </FormComponent>
    </>
  );
}
