#include "graft/cli/cli.h"

int main(int argc, char** argv) { return graft::cli::Main(argc, argv); }
