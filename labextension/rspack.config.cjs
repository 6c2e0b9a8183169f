const path = require('node:path');

// JSROOT can load any of its modules on demand. No histogram needs these large ones, and the first imports a part of
// Node.
const UNUSED = ['geom/TGeoPainter.mjs', 'gui/HierarchyPainter.mjs', 'base/makepdf.mjs', 'base/zstd.mjs'];

const modules = path.dirname(require.resolve('jsroot/core'));

const absent = [...UNUSED.map((name) => path.join(modules, name)), 'three$', 'three/addons$'];

module.exports = { resolve: { alias: Object.fromEntries(absent.map((name) => [name, false])) } };
