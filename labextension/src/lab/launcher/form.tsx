import { Button, FormComponent } from '@jupyterlab/ui-components';
import type { RJSFSchema, RJSFValidationError } from '@rjsf/utils';
import * as React from 'react';

import { ActionButton } from '../../shared/components/button';
import { ActionFailure, Warning } from '../../shared/components/notices';
import { useAction } from '../../shared/hooks/action';
import type { Client } from '../api/client';
import type { BackendInfo, StartRequest } from '../api/shapes';
import { withTitles, wordingOf } from '../components/refusals';
import { changedOptions, formSchema, VALIDATOR, type Values } from './fields';
import { useFormValues } from './form-values';
import { showScript } from './preview';
import { FieldTemplate } from './template';

const TEMPLATES = { FieldTemplate };
const CONTEXT = {};
// A schema begins with the options that all backends share. Users change those least often, so they go last.
const LAST = ['cache', 'cache_limit', 'slow_mounts', 'offline', 'idle_minutes'];

function reworded(errors: RJSFValidationError[]): RJSFValidationError[] {
  return errors.map((error) => ({ ...error, message: wordingOf(error) }));
}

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
  const [{ values, dropped }, setForm] = useFormValues(client, backend, props.remembered);
  const action = useAction();
  const [starting, setStarting] = React.useState(false);
  // Once a field has been refused, the fields are checked as they change, so that a mended one loses its error.
  const [isChecking, setChecking] = React.useState(false);
  const failure = action.failure && withTitles(action.failure, schema.properties as Record<string, RJSFSchema>);

  function request(): StartRequest {
    const name = (values.name as string | undefined) ?? null;
    return { backend: backend.name, name, options: changedOptions(backend, values) };
  }

  const footer = React.useRef<HTMLElement>(null);

  async function preview(): Promise<void> {
    await showScript(backend.title, await client.preview(request()));
    // The dialog gives the focus back to whatever had it as it opened, which need not be the button any more.
    footer.current?.querySelector<HTMLElement>(':scope > .hepdeck-Button')?.focus();
  }

  async function start(): Promise<void> {
    setStarting(true);
    await client.start(request()).finally(() => setStarting(false));
    // Clear the name, which is now in use, and keep the options for the next cluster.
    setForm((form) => ({
      ...form,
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
        liveValidate={isChecking}
        transformErrors={reworded}
        onChange={({ formData }) => {
          setForm((form) => ({ ...form, values: formData ?? {} }));
          action.dismiss();
        }}
        onSubmit={() => action.busy || action.run(start)}
        onError={() => {
          action.dismiss();
          setChecking(true);
        }}
      >
        <footer ref={footer}>
          <ActionFailure action={{ ...action, failure }} />
          <ActionButton disabled={action.busy} onClick={() => action.run(preview)}>
            Preview script
          </ActionButton>
          <Button type="submit" className="jp-mod-styled jp-mod-accept" aria-disabled={action.busy}>
            {starting ? 'Starting…' : 'Start'}
          </Button>
        </footer>
      </FormComponent>
    </>
  );
}
