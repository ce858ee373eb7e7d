// Rules as text. python/graft/_rules.py says what each of these is to a user.

#ifndef GRAFT_PYTHON_TEXT_RULES_H_
#define GRAFT_PYTHON_TEXT_RULES_H_

#include "graft/passes/text_rules.h"
#include "graft/python/datum.h"
#include "graft/python/session.h"

namespace graft::python {

// `sources` lists dicts with a text, a file name and a condition. The result borrows the
// conditions and the session.
TextRules TextRulesOf(Session& session, const Datum& sources);

Datum RunFind(Session& session, const Datum& keywords);
// By the name of each rule, a model on which to try it, or why there is none.
Datum RunRuleSamples(Session& session, const Datum& keywords);
// It only reads them.
Datum RunCheckRules(Session& session, const Datum& keywords);

}  // namespace graft::python

#endif  // GRAFT_PYTHON_TEXT_RULES_H_
