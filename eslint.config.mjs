import js from '@eslint/js';
import { createNodeResolver, importX } from 'eslint-plugin-import-x';
import reactHooks from 'eslint-plugin-react-hooks';
import { defineConfig } from 'eslint/config';
import typescript from 'typescript-eslint';

// From the top down. A module imports only from its own folder and from later rows, which holds for types too.
const LAYERS = [
  ['index.ts', 'facility'],
  ['lab/sidebar', 'lab/monitor', 'lab/caches', 'lab/dataset', 'lab/shell'],
  ['lab/launcher', 'lab/explore'],
  ['lab/components', 'lab/tokens.ts', 'lab/icon.ts'],
  ['lab/state'],
  ['lab/api'],
  ['shared/components'],
  ['shared/hooks'],
  ['shared/errors.ts', 'shared/format.ts'],
];

const ZONES = [
  { target: 'facility', from: 'lab', message: 'The facility may not import from the lab. Move the code to shared/.' },
  { target: 'lab', from: 'facility', message: 'The lab may not import from the facility. Move the code to shared/.' },
  { target: 'shared', from: ['lab', 'facility'], message: 'Shared code may import only shared code.' },
  ...LAYERS.flatMap((layer, depth) =>
    layer.map((target) => ({
      target,
      from: LAYERS.slice(0, depth + 1)
        .flat()
        .filter((other) => other !== target),
      message: 'Imports go only down LAYERS in eslint.config.mjs.',
    })),
  ),
];

export default defineConfig(
  // Everything at the root but the two TypeScript folders, so that ESLint does not walk the conda environment.
  { ignores: ['*', '!labextension', '!ui-tests', 'labextension/lib', 'ui-tests/results', '**/api/schema.ts'] },
  {
    files: ['**/*.{ts,tsx}'],
    extends: [js.configs.recommended, typescript.configs.strictTypeChecked, typescript.configs.stylisticTypeChecked],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
    plugins: { 'import-x': importX },
    settings: {
      'import-x/extensions': ['.ts', '.tsx'],
      'import-x/resolver-next': [createNodeResolver({ extensions: ['.ts', '.tsx'] })],
    },
    rules: {
      'import-x/no-cycle': ['error', { ignoreExternal: true, includeTypes: true }],
      'import-x/no-restricted-paths': ['error', { basePath: `${import.meta.dirname}/labextension/src`, zones: ZONES }],
      // Only a type alias can stand for Lumino's JSON types, in which views save their state.
      '@typescript-eslint/consistent-type-definitions': 'off',
      '@typescript-eslint/consistent-type-imports': 'error',
      '@typescript-eslint/no-confusing-void-expression': ['error', { ignoreArrowShorthand: true }],
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
    },
  },
  { files: ['labextension/src/**/*.{ts,tsx}'], extends: [reactHooks.configs.flat.recommended] },
);
