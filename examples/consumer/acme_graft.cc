#include "acme.h"
#include "graft/cli/cli.h"

int main(int argc, char** argv) {
  graft::cli::Extensions extensions;
  extensions.operators = {acme::kSquare};
  extensions.rules = {{"acme", acme::kRules}};
  return graft::cli::Main(argc, argv, extensions);
}
