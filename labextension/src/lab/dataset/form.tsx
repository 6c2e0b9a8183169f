/** The fields that say what to plot. */

import * as React from 'react';

import { Field, optionsFromLabels, SelectField } from '../../shared/components/fields';
import type { Quantity } from '../api/shapes';

const KINDS = { histogram: 'Histogram', map: '2D histogram', stack: 'Stacked samples' };

/**
 * One axis's fields as typed. `column` is the column that was clicked last. While `expression` equals it, the
 * expression is sent as a column name, not as C++.
 */
type AxisForm = Record<'expression' | 'bins' | 'low' | 'high', string> & { column?: string };

export type PlotForm = AxisForm & {
  kind: keyof typeof KINDS;
  filter: string;
  weight: string;
  y: AxisForm;
  /** Whether a click on a column chooses it for the y axis. */
  choosesY: boolean;
  logarithmic: boolean;
};

const EMPTY_AXIS = { expression: '', bins: '', low: '', high: '' };

export const EMPTY_FORM: PlotForm = {
  ...EMPTY_AXIS,
  kind: 'histogram',
  filter: '',
  weight: '',
  y: EMPTY_AXIS,
  choosesY: false,
  logarithmic: false,
};

export function withColumn(form: PlotForm, column: string): PlotForm {
  const axis = { ...EMPTY_AXIS, column, expression: column };
  if (form.kind !== 'map') {
    return { ...form, ...axis };
  }
  return form.choosesY ? { ...form, y: axis } : { ...form, ...axis, choosesY: !form.y.expression };
}

export function quantityOf(form: PlotForm): Quantity {
  const y = form.kind === 'map' ? variableOf(form.y) : null;
  return { ...variableOf(form), filter: form.filter.trim(), weight: form.weight.trim(), y };
}

function variableOf({ expression, column, bins, low, high }: AxisForm): NonNullable<Quantity['y']> {
  const what = expression === column ? { column } : { expression: expression.trim() };
  return { ...what, bins: numberOrNull(bins), low: numberOrNull(low), high: numberOrNull(high) };
}

function numberOrNull(text: string): number | null {
  return text === '' ? null : Number(text);
}

export function PlotFields({ form, onForm }: { form: PlotForm; onForm: (form: PlotForm) => void }): React.ReactElement {
  const isMap = form.kind === 'map';
  const input = inputsOf<'filter' | 'weight'>(form, (changes) => onForm({ ...form, ...changes }));
  return (
    <>
      <AxisFields
        titles={['Column or expression', 'Bins', 'From', 'To']}
        axis={form}
        mostBins={isMap ? 200 : 5000}
        onFocus={() => form.choosesY && onForm({ ...form, choosesY: false })}
        onChange={(changes) => onForm({ ...form, ...changes })}
      />
      {isMap && (
        <AxisFields
          titles={['Y column or expression', 'Y bins', 'Y from', 'Y to']}
          axis={form.y}
          mostBins={200}
          onFocus={() => onForm({ ...form, choosesY: true })}
          onChange={(changes) => onForm({ ...form, y: { ...form.y, ...changes } })}
        />
      )}
      <div className="hepdeck-Row">
        <Field title="Filter" wide>
          <input data-code placeholder="nMuon == 2" {...input('filter')} />
        </Field>
        <Field title={form.kind === 'stack' ? 'Further weight of simulation' : 'Weight'} wide>
          <input data-code placeholder="none" {...input('weight')} />
        </Field>
        <SelectField
          title="Kind"
          value={form.kind}
          options={optionsFromLabels(KINDS)}
          onChange={(kind) => onForm({ ...form, kind: kind as PlotForm['kind'], choosesY: Boolean(form.expression) })}
        />
      </div>
    </>
  );
}

function AxisFields(props: {
  titles: [string, string, string, string];
  axis: AxisForm;
  mostBins: number;
  onFocus: () => void;
  onChange: (changes: Partial<AxisForm>) => void;
}): React.ReactElement {
  const [expression, bins, low, high] = props.titles;
  const input = inputsOf<keyof typeof EMPTY_AXIS>(props.axis, props.onChange);
  return (
    <div className="hepdeck-Row hepdeck-AxisFields">
      <Field title={expression} wide>
        <input
          required
          data-code
          placeholder="Muon_pt[Muon_eta > 0]"
          onFocus={props.onFocus}
          {...input('expression')}
        />
      </Field>
      <Field title={bins}>
        <input type="number" min={1} max={props.mostBins} placeholder="auto" {...input('bins')} />
      </Field>
      <Field title={low}>
        <input type="number" step="any" placeholder="auto" {...input('low')} />
      </Field>
      <Field title={high}>
        <input type="number" step="any" placeholder="auto" {...input('high')} />
      </Field>
    </div>
  );
}

function inputsOf<Name extends string>(
  values: Record<Name, string>,
  onChange: (changes: Record<string, string>) => void,
): (name: Name) => React.InputHTMLAttributes<HTMLInputElement> {
  return (name) => ({
    value: values[name],
    spellCheck: false,
    onChange: (event) => onChange({ [name]: event.target.value }),
  });
}
