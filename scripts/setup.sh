# shellcheck shell=bash
# The steps that make a checkout usable. Each is redone only when its inputs have changed. Sourced by ./run.

: "${root:?}"
prefix=$(realpath -m "${HEPDECK_ENV:-$root/.conda}")

fail() {
  echo "$*" >&2
  exit 1
}

# step FUNCTION PRODUCT INPUT...: calls FUNCTION unless PRODUCT exists and was made from these inputs.
# An input is a path in the checkout, or a quoted pattern, which is expanded there and not in the caller's directory.
step() {
  local action=$1 product=$2 digest stamp
  shift 2
  stamp=$prefix/.hepdeck/$action
  # With the checkout's path, since an environment can serve one checkout after another.
  # shellcheck disable=SC2048,SC2086 # the inputs are patterns
  digest=$(cd "$root" && { echo "$PWD ${HEPDECK_ROOT:-}" && find $* -type f -print0 | sort -z | xargs -0 sha256sum; } | sha256sum)
  if [ -e "$product" ] && [ -f "$stamp" ] && [ "$(cat "$stamp")" = "$digest" ]; then
    return
  fi
  echo "==> ${action//_/ }" >&2
  rm -f "$stamp"
  (cd "$root" && "$action") >&2 </dev/null
  mkdir -p "$(dirname "$stamp")"
  echo "$digest" >"$stamp"
}

make_the_environment() {
  local client wanted=build/environment.yml
  client=$(type -P micromamba || type -P mamba || type -P conda || echo "${MAMBA_EXE:-${CONDA_EXE:-}}")
  [ -n "$client" ] || fail "ROOT comes from conda-forge, so ./run needs micromamba, mamba or conda on PATH.
micromamba is one file, and needs no root rights: https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html"
  rm -rf "$prefix/.hepdeck" # every later step rests on this one
  mkdir -p build
  sed "${HEPDECK_ROOT:+s/root_base=.*/root_base=$HEPDECK_ROOT/}" environment.yml >"$wanted"
  if [ ! -d "$prefix/conda-meta" ]; then
    "$client" env create --yes --quiet --prefix "$prefix" --file "$wanted"
  elif [ "$(basename "$client")" = micromamba ]; then
    "$client" install --yes --quiet --prefix "$prefix" --file "$wanted"
  else
    CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true "$client" env update --quiet --prefix "$prefix" --file "$wanted"
  fi
}

install_the_python_packages() {
  python -m pip install --quiet --root-user-action ignore --editable '.[dev]'
}

build_the_cache_plugin() {
  cmake --fresh --log-level WARNING -S cache_admin/native -B build/native -G Ninja \
    -DCMAKE_PREFIX_PATH="$prefix" -DHEPDECK_TESTS=ON
  cmake --build build/native --parallel "$(nproc)" --target hepdeck_journal hepdeck_xrdcl hepdeck_unzip -- --quiet
  cmake --install build/native --prefix "$root/cache_admin/hepdeck_cache/_lib"
}

build_the_loop_library() {
  cmake --fresh --log-level WARNING -S engine/native -B build/loop -G Ninja
  cmake --build build/loop -- --quiet
  cmake --install build/loop --prefix "$root/engine/hepdeck_engine/_lib"
}

install_the_node_packages() {
  npm ci --loglevel error
}

build_the_lab_extension() {
  npm run --silent build
  mkdir -p "$prefix/share/jupyter/labextensions" "$prefix/etc/jupyter/jupyter_server_config.d"
  ln -sfn "$root/server/hepdeck_server/labextension" "$prefix/share/jupyter/labextensions/hepdeck"
  ln -sf "$root/server/jupyter-config/hepdeck.json" "$prefix/etc/jupyter/jupyter_server_config.d/"
}

activate() {
  export PATH=$prefix/bin:$PATH CONDA_PREFIX=$prefix PYTHONNOUSERSITE=1
  CC=$(uname -m)-conda-linux-gnu-gcc CXX=$(uname -m)-conda-linux-gnu-g++
  export CC CXX
  local script
  set +eu # these scripts are written for an interactive shell
  for script in "$prefix"/etc/conda/activate.d/*.sh; do
    # shellcheck disable=SC1090
    source "$script"
  done
  set -eu
}

set_up() {
  [ "$(uname -s)" = Linux ] || fail "hepdeck runs on Linux only."
  step make_the_environment "$prefix/bin/root" environment.yml
  activate
  # Side by side, since pip uses one core. The pipeline carries nothing, and background jobs would ignore Ctrl-C.
  step install_the_python_packages "$prefix/bin/hepdeck" pyproject.toml |
    step build_the_cache_plugin "$root/cache_admin/hepdeck_cache/_lib" cache_admin/native/{CMakeLists.txt,xrootd.cmake,src}
  step build_the_loop_library "$root/engine/hepdeck_engine/_lib" engine/native engine/hepdeck_engine/rdf/include/generated/block.hxx
}

set_up_lab() {
  step install_the_node_packages "$root/node_modules" package.json package-lock.json
  step build_the_lab_extension "$root/server/hepdeck_server/labextension/package.json" \
    package.json package-lock.json tsconfig.base.json labextension/{src,style,schema,'*.json','*.?js'}
}
