# shellcheck shell=bash
# Sourced by the scripts of this folder.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=bazel/install.sh
source "$root/bazel/install.sh"
export GRAFT_DEPS=system

quiet=(--curses=no --show_progress_rate_limit=60 --keep_going)

# expect PATTERN COMMAND...: the command succeeds, and its output has the pattern.
expect() {
  local pattern=$1 output
  shift
  output=$("$@" 2>&1) || die "failed: $*"$'\n'"$output"
  grep -Eq -- "$pattern" <<<"$output" || die "no '$pattern' in the output of: $*"$'\n'"$output"
}

# write_program FILE COMMAND: a program that runs the command with its own arguments added.
write_program() {
  printf '#!/bin/sh\nexec %s "$@"\n' "$2" >"$1" && chmod +x "$1"
}

# make_tools FOLDER [COMPILER [ARCHIVER]]: puts .ci/clang there, in front of that compiler.
make_tools() {
  need_packages clang lld
  rm -rf "$1" && mkdir -p "$1" && cp "$root/.ci/clang" "$1"
  write_program "$1/cc" "${2:-/usr/bin/clang}"
  write_program "$1/ar" "${3:-/usr/bin/ar}"
}

# Sets `quick_clang` to Bazel's flags for compiling with .ci/clang.
set_up_quick_clang() {
  local folder=$graft_cache/clang
  make_tools "$folder"
  quick_clang=("--repo_env=CC=$folder/clang" "--sandbox_writable_path=$folder")
}

# private_apt ARCHITECTURE TYPE ARGUMENTS...: apt-get on Debian's `deb` or `deb-src` list for that
# architecture. It leaves this machine's own lists alone.
private_apt() {
  local state=$graft_cache/apt/$1-$2
  local apt=(apt-get -qq -o "APT::Architecture=$1" -o "APT::Architectures=$1"
    -o "Dir::State::Lists=$state/lists" -o Dir::State::status=/dev/null -o "Dir::Cache=$state"
    -o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=- -o APT::Sandbox::User=root)
  mkdir -p "$state/lists/partial"
  [[ -n $(apt-get indextargets) ]] || as_root apt-get update -qq
  # shellcheck disable=SC2016
  apt-get indextargets --format "$2"' $(REPO_URI) $(RELEASE) main' 'Origin: Debian' 'Label: Debian' \
    'Created-By: Packages' | sort -u >"$state/sources.list"
  "${apt[@]}" update --error-on=any && "${apt[@]}" "${@:3}"
}

# Sets `sources` to a folder with Abseil, nanopb and pybind11 as Bazel repositories, from Debian's
# sources and with the BUILD files that MODULE.bazel uses.
need_sources() {
  local name
  sources=$graft_cache/sources
  if [[ ! -d $sources/pybind11 ]]; then
    need_packages dpkg-dev
    rm -rf "$sources" && mkdir -p "$sources"
    (cd "$sources" && private_apt "$(dpkg --print-architecture)" deb-src source abseil nanopb >&2)
    mv "$sources"/abseil-*/ "$sources/abseil"
    mv "$sources"/nanopb-*/ "$sources/nanopb"
    mkdir -p "$sources/pybind11/include" && ln -s /usr/include/pybind11 "$sources/pybind11/include"
  fi
  for name in nanopb pybind11; do
    cp "$root/third_party/$name.BUILD" "$sources/$name/BUILD.bazel"
    touch "$sources/$name/REPO.bazel"
  done
}

# Sets `onnx_tools` to an environment with onnx, onnxruntime and pytest.
need_onnx() {
  onnx_tools=$graft_cache/python
  [[ -x $onnx_tools/bin/pytest ]] ||
    conda_install "$onnx_tools" python=3.11 onnx=1.22.0 'onnxruntime=1.26.0=*cpu' pytest pip
}

# need_python VERSION: sets `python` to that one, with pytest and, if they exist for it, onnx and
# onnxruntime.
need_python() {
  local packages=("python=$1" numpy pytest pip)
  python=$graft_cache/python-$1/bin/python
  ((${1#3.} > 13)) || packages+=(onnx 'onnxruntime=*=*cpu' ml_dtypes)
  [[ -x $python ]] || conda_install "${python%/bin/*}" "${packages[@]}"
}

# Sets `caffe2_tools` to an environment with the Caffe2 inside PyTorch. The scoreboard shares it.
need_caffe2() {
  caffe2_tools=$graft_cache/caffe2
  [[ -x $caffe2_tools/bin/python ]] ||
    conda_install "$caffe2_tools" 'pytorch=1.10.2=cpu_py39*' protobuf=3.19 'numpy<2' future six
}
