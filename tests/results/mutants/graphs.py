"""Walks and cuts ONNX models."""

from onnx import ModelProto


def copy_of(model):
    return ModelProto.FromString(model.SerializeToString())


def subgraphs(body):
    """Those at any depth within a graph or a function."""
    for node in body.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield attribute.g
                yield from subgraphs(attribute.g)


def graphs_of(model):
    return [model.graph, *(g for body in (model.graph, *model.functions) for g in subgraphs(body))]


def nodes_of(model):
    return [node for body in (*graphs_of(model), *model.functions) for node in body.node]


def operators_of(model):
    return {node.op_type for node in nodes_of(model)}


def tensors_of(model):
    """Initializers, and the tensors in attributes."""
    attributes = (a for node in nodes_of(model) for a in node.attribute)
    initializers = [tensor for graph in graphs_of(model) for tensor in graph.initializer]
    return initializers + [a.t for a in attributes if a.HasField("t")]


def opset_of(model):
    return next((entry.version for entry in model.opset_import if entry.domain == ""), 0)


def keep_if(field, is_kept):
    for index in reversed(range(len(field))):
        if not is_kept(field[index]):
            del field[index]


def with_only_output(model, name):
    """A copy without the other outputs, and without what only they need."""
    model = copy_of(model)
    graph, needed = model.graph, {name}

    def is_needed(node):
        if needed.isdisjoint(filter(None, node.output)):
            return False
        needed.update(node.input)
        for body in (a.g for a in node.attribute if a.HasField("g")):
            for inner in (body, *subgraphs(body)):
                needed.update(name for each in inner.node for name in each.input)
                needed.update(value.name for value in inner.output)
        return True

    keep_if(graph.output, lambda value: value.name == name)
    keep_if(graph.node, is_needed)  # From the last node to the first.
    for field in (graph.input, graph.initializer, graph.value_info):
        keep_if(field, lambda value: value.name in needed)
    return model
