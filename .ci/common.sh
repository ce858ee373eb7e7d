# shellcheck shell=bash
# Sourced by the scripts of this folder.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=bazel/install.sh
source "$root/bazel/install.sh"
export GRAFT_DEPS=system

# Sets `quick_clang` to Bazel's flags for compiling with .ci/clang.
set_up_quick_clang() {
  local folder=$graft_cache/clang
  need_packages clang lld
  rm -rf "$folder" && mkdir -p "$folder" && cp "$root/.ci/clang" "$folder"
  quick_clang=("--repo_env=CC=$folder/clang" "--sandbox_writable_path=$folder")
}
