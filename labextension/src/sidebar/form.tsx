import { Button, FormComponent } from '@jupyterlab/ui-components';
import type { ReadonlyJSONObject } from '@lumino/coreutils';
import type { WidgetProps } from '@rjsf/utils';
import { customizeValidator } from '@rjsf/validator-ajv8';
import * as React from 'react';

import type { Client } from '../api/client';
import type { BackendInfo } from '../api/shapes';
import { useAction } from '../components/action';
import { Failure } from '../components/notices';
import { formSchema } from './fields';

/** JupyterLab's form shows a field's title without tying it to the box, which leaves screen readers guessing. */
function TextWidget(props: WidgetProps): React.ReactElement {
  const { BaseInputTemplate } = props.registry.templates;
  return <BaseInputTemplate {...props} aria-label={props.label} />;
}

const VALIDATOR = customizeValidator<ReadonlyJSONObject>();
const WIDGETS = { TextWidget };
const CONTEXT = {};

export function StartForm({ backend, client }: { backend: BackendInfo; client: Client }): React.ReactElement {
  const schema = React.useMemo(() => formSchema(backend), [backend]);
  const uiSchema = React.useMemo(() => ({ name: { 'ui:placeholder': backend.name } }), [backend]);
  const [values, setValues] = React.useState<ReadonlyJSONObject>({});
  const action = useAction();

  async function start({ name, ...options }: ReadonlyJSONObject): Promise<void> {
    await client.start({ backend: backend.name, name: typeof name === 'string' ? name : null, options });
    // The name is taken now. The options may serve again.
    setValues(options);
  }

  return (
    <FormComponent
      compact
      noHtml5Validate
      focusOnFirstError
      idPrefix="hepdeck"
      schema={schema}
      uiSchema={uiSchema}
      validator={VALIDATOR}
      widgets={WIDGETS}
      formContext={CONTEXT}
      formData={values}
      showErrorList={false}
      onChange={({ formData }) => setValues(formData ?? {})}
      onSubmit={({ formData }) => action.run(() => start(formData ?? {}))}
      // The errors are shown at their fields. Without a handler RJSF also logs them.
      onError={() => undefined}
    >
      <footer>
        {action.failure && <Failure>{action.failure}</Failure>}
        <Button type="submit" className="jp-mod-styled jp-mod-accept" disabled={action.busy}>
          {action.busy ? 'Starting…' : 'Start'}
        </Button>
      </footer>
    </FormComponent>
  );
}
