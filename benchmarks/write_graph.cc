// write_graph FAMILY SIZE OUT saves a model of graphs.h. Without arguments it lists the families.

#include <cstdint>
#include <cstdio>
#include <string>

#include "absl/strings/numbers.h"
#include "graft/benchmarks/graphs.h"
#include "graft/io/io.h"

int main(int argc, char** argv) {
  int64_t size = 0;
  for (const graft::GraphFamily& family : graft::GraphFamilies()) {
    if (argc == 1) std::puts(std::string(family.name).c_str());
    if (argc != 4 || family.name != argv[1] || !absl::SimpleAtoi(argv[2], &size)) continue;
    const absl::Status status = graft::Save(*family.make(size), argv[3]);
    if (!status.ok()) std::fprintf(stderr, "%s\n", status.ToString().c_str());
    return status.ok() ? 0 : 1;
  }
  if (argc == 1) return 0;
  std::fputs("usage: write_graph [FAMILY SIZE OUT]\n", stderr);
  return 2;
}
