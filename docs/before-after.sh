#!/usr/bin/env bash
# Draws docs/before-after.png. Run it from the project's root; it needs Graphviz.
set -euo pipefail
graft=${GRAFT:-bazel-bin/cli/graft}

# Lays out the model on standard input.
draw() { "$graft" print - --dot | dot; }

# gvpack warns that the two graphs have node names in common, and renames them.
{
  draw <docs/before-after.onnxtxt
  "$graft" optimize docs/before-after.onnxtxt - --quiet | draw
} | gvpack -array_ti2 -m30 | neato -n2 -Tpng -Gpad=0.2 -o docs/before-after.png
