// A target as Python describes it.

#ifndef GRAFT_PYTHON_TARGETS_H_
#define GRAFT_PYTHON_TARGETS_H_

#include "graft/passes/target.h"
#include "graft/python/datum.h"

namespace graft::python {

// `description` is what `described` in python/graft/_target.py returns.
Target TargetOf(const Datum& description);

}  // namespace graft::python

#endif  // GRAFT_PYTHON_TARGETS_H_
