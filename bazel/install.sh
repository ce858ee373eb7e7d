# shellcheck shell=bash
# Installs tools from Debian and conda-forge. Sourced by bazelw, tools/lint and .ci/run.

# What the build takes from Debian.
graft_packages=(g++ bazel-rules-cc bazel-skylib libabsl-dev libnanopb-dev libgtest-dev
  libbenchmark-dev libcli11-dev nlohmann-json3-dev pybind11-dev python3-dev)
# clang-tidy needs the headers of all that the sources include, examples too.
lint_packages=(clang-format clang-tidy libonnx-dev libprotobuf-dev "${graft_packages[@]}")

note() { echo "${0##*/}: $*" >&2; }

die() {
  note "$@"
  exit 1
}

graft_cache=${XDG_CACHE_HOME:-$HOME/.cache}/graft
# Bazel's sandbox has a /tmp of its own, where it would find neither its helpers nor a compiler.
if [[ ${XDG_CACHE_HOME:-}/ == /tmp/* ]]; then
  graft_cache=/var/tmp/graft-$EUID
  mkdir -m 700 "$graft_cache" 2>/dev/null || [[ -O $graft_cache && ! -L $graft_cache ]] ||
    die "cannot use $graft_cache. Set XDG_CACHE_HOME to a folder outside /tmp."
fi

as_root() {
  if ((EUID == 0)); then "$@"; else sudo -n "$@"; fi
}

# Prints those of the given Debian packages that are not installed.
missing_packages() {
  local installed package
  installed=$(dpkg-query -W -f ' ${db:Status-Status}:${Package} ' "$@" 2>/dev/null) || true
  for package; do
    [[ $installed == *" installed:$package "* ]] || printf '%s ' "$package"
  done
}

# Succeeds if the given Debian packages are installed, or this user can install them.
can_have_packages() {
  local missing
  read -ra missing <<<"$(missing_packages "$@")"
  ((${#missing[@]})) || return 0
  command -v apt-get >/dev/null && as_root true 2>/dev/null || return 1
  if [[ -z ${apt_updated:-} ]]; then
    as_root apt-get update -qq --error-on=any >&2 ||
      die "'apt-get update' failed, and these packages are missing: ${missing[*]}"
    apt_updated=1
  fi
  apt-get install --simulate "${missing[@]}" >/dev/null 2>&1
}

# Installs the given Debian packages, or exits with the names of those that are missing.
need_packages() {
  local missing
  read -ra missing <<<"$(missing_packages "$@")"
  ((${#missing[@]})) || return 0
  can_have_packages "${missing[@]}" && note "installing ${missing[*]}" &&
    as_root env DEBIAN_FRONTEND=noninteractive \
      apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null ||
    die "packages are missing. Run: sudo apt-get install ${missing[*]}"
}

conda_program() { type -P micromamba || type -P mamba || type -P conda; }

has_conda() { conda_program >/dev/null; }

# conda_install PREFIX PACKAGE...: makes an environment of conda-forge's packages.
conda_install() {
  local prefix=$1
  shift
  note "installing $* from conda-forge into $prefix"
  "$(conda_program)" create -y -q -p "$prefix" --override-channels -c conda-forge "$@" >&2
}
