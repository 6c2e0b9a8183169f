import { LabIcon } from '@jupyterlab/ui-components';

/** hepdeck's icon, a histogram with a peak. The jp-icon3 class gives it the theme's colour. */
export const hepdeckIcon = new LabIcon({
  name: 'hepdeck:icon',
  svgstr: `<svg xmlns="http://www.w3.org/2000/svg" width="16" viewBox="0 0 24 24">
    <path class="jp-icon3 jp-icon-selectable" fill="#616161"
      d="M2 20h20v2H2zM2 11h3v7H2zM6.25 13h3v5h-3zM10.5 2h3v16h-3zM14.75 9h3v9h-3zM19 15h3v3h-3z"/>
  </svg>`,
});
