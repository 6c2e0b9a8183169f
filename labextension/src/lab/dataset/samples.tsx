/** The form that lists the samples of a stack. */

import * as React from 'react';

import { ActionButton } from '../../shared/components/button';
import { Checkbox, optionsFromLabels, SelectField, TextField } from '../../shared/components/fields';
import { Warning } from '../../shared/components/notices';
import type { SamplesForm } from '../api/shapes';
import { FileListField } from '../components/file-list';

type Sample = Required<SamplesForm['samples'][number]>;

export type Samples = Required<Omit<SamplesForm, 'samples'>> & { samples: Sample[] };

const MOST_SAMPLES = 50;
const LONGEST_SAVED = 200_000;
const NOT_SAVED = '# This list was not saved.';
const CREDENTIAL = /\?[\w.%&-]+=|:\/\/[^/\s:@]*:[^/\s@]*@/;
const SOURCES = { auto: 'Runs if there', runs: 'Runs', events: 'Events' };

function newSample(text: string): Sample {
  return { name: '', text, is_data: false, cross_section: '', sum_of_weights: 'auto' };
}

/** Return a form whose first sample has these files. */
export function firstSamples(text: string): Samples {
  return { samples: [newSample(text)], luminosity: '', generator_weight: 'genWeight', skip_bad_files: false };
}

/** Return the form as it may be saved in the workspace: without long lists, or any that may hold a credential. */
export function savable(form: Samples): Samples {
  const longest = LONGEST_SAVED / form.samples.length;
  const isSafe = ({ text }: Sample) => text.length <= longest && !CREDENTIAL.test(text);
  return { ...form, samples: form.samples.map((each) => (isSafe(each) ? each : { ...each, text: NOT_SAVED })) };
}

export function SamplesEditor(props: { form: Samples; onChange: (form: Samples) => void }): React.ReactElement {
  const { form } = props;
  const { samples } = form;
  const list = React.useRef<HTMLDivElement>(null);
  const change = (changes: Partial<Samples>) => props.onChange({ ...form, ...changes });

  /** Replace the samples, and move the focus to one of them, since the button that was pressed may be gone. */
  function replace(next: Sample[], focused: number): void {
    change({ samples: next });
    requestAnimationFrame(() => list.current?.children[focused]?.querySelector('select')?.focus());
  }

  return (
    <div className="hepdeck-Samples">
      <div className="hepdeck-Row">
        <TextField
          title="Luminosity"
          placeholder="as in 59.8/fb"
          value={form.luminosity}
          onChange={(luminosity) => change({ luminosity })}
        />
        <TextField
          title="Generator weight"
          placeholder="1 for none"
          value={form.generator_weight}
          onChange={(weight) => change({ generator_weight: weight })}
        />
      </div>
      <div ref={list} className="hepdeck-Samples-list">
        {samples.map((sample, index) => (
          <SampleFields
            key={index}
            number={index + 1}
            sample={sample}
            onChange={(next) => change({ samples: samples.map((each) => (each === sample ? next : each)) })}
            onRemove={
              samples.length > 1
                ? () =>
                    replace(
                      samples.filter((each) => each !== sample),
                      Math.max(0, index - 1),
                    )
                : undefined
            }
          />
        ))}
      </div>
      <div className="hepdeck-Row">
        <ActionButton
          disabled={samples.length >= MOST_SAMPLES}
          onClick={() => replace([...samples, newSample('')], samples.length)}
        >
          Add sample
        </ActionButton>
        <Checkbox
          title="Skip bad files of simulation"
          value={form.skip_bad_files}
          onChange={(skip) => change({ skip_bad_files: skip })}
        />
      </div>
    </div>
  );
}

function SampleFields(props: {
  number: number;
  sample: Sample;
  onChange: (sample: Sample) => void;
  onRemove: (() => void) | undefined;
}): React.ReactElement {
  const { sample } = props;
  const change = (changes: Partial<Sample>) => props.onChange({ ...sample, ...changes });
  return (
    <div role="group" aria-label={`Sample ${props.number}`}>
      <div className="hepdeck-Row">
        <SelectField
          title="Type"
          value={sample.is_data ? 'data' : 'simulation'}
          options={optionsFromLabels({ simulation: 'Simulation', data: 'Data' })}
          onChange={(type) => change({ is_data: type === 'data' })}
        />
        {!sample.is_data && (
          <TextField title="Name" maxLength={200} value={sample.name} onChange={(name) => change({ name })} />
        )}
        <ActionButton disabled={!props.onRemove} onClick={props.onRemove}>
          Remove
        </ActionButton>
      </div>
      {!sample.is_data && (
        <div className="hepdeck-Row">
          <TextField
            title="Cross-section"
            placeholder="as in 831.76 pb"
            value={sample.cross_section}
            onChange={(text) => change({ cross_section: text })}
          />
          <SelectField
            title="Sum of weights"
            wide
            value={sample.sum_of_weights}
            options={optionsFromLabels(SOURCES)}
            onChange={(source) => change({ sum_of_weights: source as Sample['sum_of_weights'] })}
          />
        </div>
      )}
      <div className="hepdeck-Row">
        <FileListField value={sample.text} onChange={(text) => change({ text })} />
      </div>
      {sample.text === NOT_SAVED && (
        <Warning>The list was too long to save, or held a query or a password. Paste it again.</Warning>
      )}
    </div>
  );
}
