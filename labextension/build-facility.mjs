// Bundles the facility's pages into the folder that its server serves. Types are checked by `tsc`, not here.

import { rspack } from '@rspack/core';
import * as path from 'node:path';

const here = (name) => path.join(import.meta.dirname, name);

// Browsers of 2024, which support nested CSS rules.
const targets = ['chrome >= 123', 'firefox >= 128', 'safari >= 17.5'];

const configuration = {
  mode: 'production',
  entry: here('src/facility/main.tsx'),
  output: {
    path: here('../server/hepdeck_server/facility/static'),
    // Relative, since the pages do not know the prefix that they are served at.
    publicPath: '',
    filename: 'facility.[contenthash].js',
    cssFilename: 'facility.[contenthash].css',
    clean: true,
  },
  resolve: { extensions: ['.tsx', '.ts', '...'] },
  module: {
    rules: [
      { test: /\.tsx?$/, loader: 'builtin:swc-loader', options: { detectSyntax: 'auto', env: { targets } } },
      { test: /\.js$/, resolve: { fullySpecified: false } }, // Jupyter's own components leave out extensions
      { test: /\.css$/, type: 'css' },
      { test: /\.svg$/, type: 'asset/source' },
    ],
  },
  optimization: {
    minimizer: [
      new rspack.SwcJsMinimizerRspackPlugin({ extractComments: true }),
      new rspack.LightningCssMinimizerRspackPlugin({ minimizerOptions: { targets } }),
    ],
  },
  plugins: [new rspack.HtmlRspackPlugin({ template: here('src/facility/index.html') })],
  performance: false,
};

rspack(configuration, (error, statistics) => {
  if (error || statistics.hasErrors()) {
    console.error(error ?? statistics.toString('errors-only'));
    process.exitCode = 1;
  }
});
