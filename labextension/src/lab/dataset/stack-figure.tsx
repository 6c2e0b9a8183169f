import * as React from 'react';

import { formatCount, formatShare } from '../../shared/format';
import type { Stack, Titles } from '../api/shapes';
import { Drawing, type Paint } from './drawing';
import { Caption, sum } from './figure';
import { formatAmount } from './numbers';
import { layerColour, mainPanel, ratioPanel } from './stack-panels';

const SOURCES = { events: 'events', runs: 'Runs', given: 'given' };

/** Stacked simulation, data and their ratio. Below them is a table of yields. */
export function StackFigure(props: { stack: Stack; titles: Titles; logarithmic: boolean }): React.ReactElement {
  const { stack, titles, logarithmic } = props;
  const paintMain = React.useCallback<Paint>(
    (painter, element) => painter.paintPanel(element, mainPanel(stack, logarithmic), !stack.data),
    [stack, logarithmic],
  );
  const paintRatio = React.useCallback<Paint>(
    (painter, element) => painter.paintPanel(element, ratioPanel(stack), true),
    [stack],
  );
  const layers = stack.layers.map((layer, index) => ({ layer, colour: layerColour(index) })).reverse();
  return (
    <figure className="hepdeck-Figure">
      <ul className="hepdeck-StackLegend" aria-label="Legend">
        {stack.data && (
          <li>
            <i data-mark="point" />
            Data
          </li>
        )}
        {layers.map(({ layer, colour }) => (
          <li key={layer.name}>
            <i style={{ background: colour }} />
            {layer.name}
          </li>
        ))}
        <li>
          <i data-mark="band" />
          Stat. uncertainty
        </li>
      </ul>
      <Drawing kind="stack" label={`Stacked histograms of ${titles.x}`} side="Events / bin" paint={paintMain} />
      {stack.data && <Drawing kind="ratio" label="Data over simulation" side="Data / sim." paint={paintRatio} />}
      <Caption titles={titles}>
        <table className="hepdeck-Yields" aria-label="Yields">
          <thead>
            <tr>
              <th scope="col">At {formatAmount(stack.luminosity, 7)} fb⁻¹</th>
              <th scope="col">Events</th>
              <th scope="col" title="Those of the events that are below or above the range">
                Off range
              </th>
              <th scope="col">Normalisation</th>
            </tr>
          </thead>
          <tbody>
            {stack.data && <Row name="Data" contents={stack.data} isCount />}
            {layers.map(({ layer }) => (
              <Row key={layer.name} name={layer.name} contents={layer}>
                {stack.normalisations
                  .filter(({ name }) => name === layer.name)
                  .map((each, index) => (
                    <div key={index}>{described(each)}</div>
                  ))}
              </Row>
            ))}
            <Row name="Total" contents={stack.total} />
          </tbody>
        </table>
      </Caption>
    </figure>
  );
}

function Row(
  props: React.PropsWithChildren<{ name: string; contents: Stack['total']; isCount?: boolean }>,
): React.ReactElement {
  const { values, variances } = props.contents;
  return (
    <tr>
      <th scope="row">{props.name}</th>
      <td>
        {formatAmount(sum(values))}
        {!props.isCount && ` ± ${formatAmount(Math.sqrt(sum(variances)), 2)}`}
      </td>
      <td>{formatAmount(sum([...values.slice(0, 1), ...values.slice(-1)]), 3)}</td>
      <td>{props.children}</td>
    </tr>
  );
}

function described(scale: Stack['normalisations'][number]): string {
  const { entries, generated, files_read: read } = scale;
  const parts = [
    `${formatAmount(scale.cross_section, 7)} pb`,
    `Σw ${formatAmount(scale.sum_of_weights)} from ${SOURCES[scale.source]}`,
    `${formatCount(read)}/${formatCount(read + scale.skipped.length)} files`,
    generated && entries < generated && `${formatShare(entries / generated)} skim`,
  ];
  return parts.filter(Boolean).join(' · ');
}
