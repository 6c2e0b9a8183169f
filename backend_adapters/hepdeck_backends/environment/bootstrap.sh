# shellcheck shell=bash disable=SC2154
# Fetches the user's environment, unless this node has it. The lines before this set the hepdeck_ variables.
hepdeck_fetch() (
  cd "$(dirname "$hepdeck_key")" || exit
  set -- --cert "$(basename "$hepdeck_key")" --cacert "$(basename "$hepdeck_key")" "https://dask-internal/$1"
  curl --disable --fail --silent --show-error --http1.1 --noproxy '*' --connect-timeout 20 \
    --connect-to "dask-internal:443:$hepdeck_supervisor" "$@"
)
hepdeck_has_room() {
  local free size reserve
  read -r free size < <(df --block-size=1 --output=avail,size "$1" | tail -n 1)
  reserve=$((size / 10 < 2000000000 ? size / 10 : 2000000000))
  [ $((free - reserve)) -gt "$hepdeck_bytes" ]
}
hepdeck_unpack() (
  set -e -o pipefail
  flock 9
  [ ! -d "$hepdeck_environment" ] || exit 0
  for old in "$hepdeck_root"/environment-*/; do
    [ ! -d "$old" ] || flock --nonblock "$old" rm -rf "$old" || true
  done
  if ! hepdeck_has_room "$hepdeck_root"; then
    echo "$hepdeck_root on $hepdeck_node has no room for the environment's $hepdeck_bytes bytes."
    exit 1
  fi
  echo "Unpacking the environment into $hepdeck_environment."
  mkdir "$hepdeck_environment.part"
  hepdeck_fetch zstd.tar | tar -x -C "$hepdeck_own"
  hepdeck_fetch environment.tar.zst | "$hepdeck_own/bin/zstd" -d | tar -x --no-same-owner -C "$hepdeck_environment.part"
  mv "$hepdeck_environment.part" "$hepdeck_environment"
)
export PATH=${PATH:-/usr/bin:/bin}
hepdeck_own=$(mktemp -d -t hepdeck-XXXXXXXX) || exit
export HEPDECK_JOB_DIRECTORY=$hepdeck_own
trap 'rm -rf "$hepdeck_own"' EXIT
hepdeck_root=$hepdeck_own
for place in "${hepdeck_scratch[@]}"; do
  [ "$(id -u)" = "$hepdeck_uid" ] || break
  [[ $(stat -f -c %T "$place" 2>/dev/null) =~ ^(btrfs|ext|f2fs|overlay|xfs|zfs) ]] || continue
  [ -z "${_CONDOR_SCRATCH_DIR:-}" ] || [ ! "$place" -ef "$_CONDOR_SCRATCH_DIR$place" ] || continue
  mkdir -m 700 "$place/hepdeck-$hepdeck_uid" 2>/dev/null
  if [[ $(stat -c %u:%A "$place/hepdeck-$hepdeck_uid" 2>/dev/null) == "$hepdeck_uid":drwx--[-S]--- ]]; then
    hepdeck_root=$place/hepdeck-$hepdeck_uid
    break
  fi
done
hepdeck_environment=$hepdeck_root/environment-$hepdeck_fingerprint
exec 9>"$hepdeck_root/environments.lock"
hepdeck_unpack
# The shared lock keeps other jobs from removing the environment while this one runs.
[ -d "$hepdeck_environment" ] && exec 8<"$hepdeck_environment" && flock --shared 8 || exit
exec 9>&-
mkdir "$hepdeck_own/editable"
(set -o pipefail && hepdeck_fetch editable.tar | tar -x --no-same-owner -C "$hepdeck_own/editable") || exit
export PYTHONPATH=$hepdeck_own/editable CONDA_PREFIX=$hepdeck_environment PYTHONNOUSERSITE=1
[ -r "${SSL_CERT_FILE:-}" ] || export SSL_CERT_FILE=$hepdeck_environment/ssl/cacert.pem
unset PYTHONHOME ROOTSYS CONDA_BUILD_SYSROOT
