// The passes on a whole model. python/graft/_model.py says what each of these is to a user.

#ifndef GRAFT_PYTHON_VERBS_H_
#define GRAFT_PYTHON_VERBS_H_

#include "graft/python/datum.h"
#include "graft/python/session.h"

namespace graft::python {

// Runs a verb of the table in verbs.cc on a dict of keywords, and gives a dict of results.
Datum Run(Session& session, const Text& verb, const Datum& keywords);

}  // namespace graft::python

#endif  // GRAFT_PYTHON_VERBS_H_
