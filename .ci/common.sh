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

# Sets `onnx_tools` to an environment with onnx, onnxruntime and pytest.
need_onnx() {
  onnx_tools=$graft_cache/python
  [[ -x $onnx_tools/bin/pytest ]] ||
    conda_install "$onnx_tools" python=3.11 onnx=1.22.0 'onnxruntime=1.26.0=*cpu' pytest pip
}

# Sets `caffe2_tools` to an environment with the Caffe2 inside PyTorch. The scoreboard shares it.
need_caffe2() {
  caffe2_tools=$graft_cache/caffe2
  [[ -x $caffe2_tools/bin/python ]] ||
    conda_install "$caffe2_tools" 'pytorch=1.10.2=cpu_py39*' protobuf=3.19 'numpy<2' future six
}
