"""Loads an ONNX or Caffe2 model, rewrites its graph and writes it back.

graft.load("in.onnx").optimize().save("out.onnx")
"""

from graft import inliner, parser, printer, shape_inference
from graft._cost import Cost, CostRow
from graft._distance import Distance
from graft._errors import ErasedError, Error, ParseError
from graft._ir import Function, Graph, Match, Node, Reference, Use, Value
from graft._model import Bound, Difference, Model, Part, Port, Report, load, parse
from graft._rules import Rules
from graft._simplify import simplify
from graft._target import Target
from graft._verify import Verdict, verify
from graft._verify_rules import verify_rules

__all__ = [
    "Bound",
    "Cost",
    "CostRow",
    "Difference",
    "Distance",
    "ErasedError",
    "Error",
    "Function",
    "Graph",
    "Match",
    "Model",
    "Node",
    "ParseError",
    "Part",
    "Port",
    "Reference",
    "Report",
    "Rules",
    "Target",
    "Use",
    "Value",
    "Verdict",
    "inliner",
    "load",
    "parse",
    "parser",
    "printer",
    "shape_inference",
    "simplify",
    "verify",
    "verify_rules",
]
