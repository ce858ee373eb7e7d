// graft's own families, in the order that their rules are tried on a node.

// What removes a node outright comes first.
GRAFT_FAMILY(ConstantRules)
GRAFT_FAMILY(RedundancyRules)
GRAFT_FAMILY(ShapeArithmeticRules)
GRAFT_FAMILY(FoldRules)

// Arithmetic and control flow.
GRAFT_FAMILY(ControlFlowRules)
GRAFT_FAMILY(AlgebraRules)
GRAFT_FAMILY(CastRules)
GRAFT_FAMILY(ClipRules)
GRAFT_FAMILY(ActivationRules)
GRAFT_FAMILY(ConstantChainRules)
GRAFT_FAMILY(NormalizationRules)
GRAFT_FAMILY(ReductionRules)
GRAFT_FAMILY(AffineRules)
GRAFT_FAMILY(MatMulRules)
GRAFT_FAMILY(EinsumRules)
GRAFT_FAMILY(AttentionRules)
GRAFT_FAMILY(RotaryRules)
GRAFT_FAMILY(WindowPadRules)

// Data movement.
GRAFT_FAMILY(NoOpRules)
GRAFT_FAMILY(FillRules)
GRAFT_FAMILY(ReshapeRules)
GRAFT_FAMILY(TransposeRules)
GRAFT_FAMILY(LayoutChainRules)
GRAFT_FAMILY(SliceRules)
GRAFT_FAMILY(GatherRules)
GRAFT_FAMILY(ConcatRules)
GRAFT_FAMILY(SequenceRules)
GRAFT_FAMILY(ReshapeSinkingRules)
GRAFT_FAMILY(TransposeSinkingRules)
GRAFT_FAMILY(RegionRules)
GRAFT_FAMILY(SplitRules)  // A Transpose sinks past a Split before a reshaping rises past it.
