// Whatever happens during a save, a whole model with its own weights stays on the disk.

#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <memory>
#include <set>
#include <string>
#include <utility>

#include "graft/io/io.h"
#include "graft/io/test_support.h"
#include "gtest/gtest.h"

namespace graft {
namespace {

namespace fs = std::filesystem;

// The new model lacks the first weight, so each model gives wrong weights with the other's data.
class Replace : public FolderTest {
 protected:
  static void WriteOldModel(int last_size = 1) {
    for (const auto& entry : fs::directory_iterator(".")) fs::remove(entry);
    WriteFile("m.onnx",
              ModelWith(External("a", "m.onnx.data", 0, 1) + External("b", "m.onnx.data", 1, 1) +
                        External("c", "m.onnx.data", 2, last_size)));
    WriteFile("m.onnx.data", "ABC");
    fs::resize_file("m.onnx.data", 2 + last_size);
  }

  // Like WeightsAt, with only the first byte of each.
  static std::string SampleWeights() {
    const absl::StatusOr<std::unique_ptr<Model>> model = Load("m.onnx");
    if (!model.ok() || !CheckExternalData(**model).ok()) return "broken";
    std::string weights;
    for (const Value& value : (*model)->graph().initializers()) {
      char first = '?';
      value.initializer()->Read(0, {&first, 1}).IgnoreError();
      StrAppend(weights, value.name(), "=", std::string_view(&first, 1), ";");
    }
    return weights;
  }

  static absl::Status EditInPlace(DataMode mode) {
    GRAFT_ASSIGN_OR_RETURN(const std::unique_ptr<Model> model, Load("m.onnx"));
    model->graph().RemoveInitializer(*model->graph().initializers().begin());
    return Save(*model, "m.onnx", {{}, mode});
  }

  static constexpr char kOld[] = "a=A;b=B;c=C;";
  static constexpr char kNew[] = "b=B;c=C;";
};

// A process changes the disk only in system calls, so a kill leaves what is there at one of them.
TEST_F(Replace, AKillAtAnyMomentLeavesAWholeModel) {
  const std::pair<DataMode, int> kCases[] = {{DataMode::kAsLoaded, 1},
                                             {DataMode::kAsLoaded, 17 << 20},
                                             {DataMode::kEmbed, 1},
                                             {DataMode::kKeep, 1}};
  for (const auto& [mode, size] : kCases) {
    WriteOldModel(size);
    const pid_t child = fork();
    if (child == 0) {
      if (ptrace(PTRACE_TRACEME, 0, nullptr, nullptr) != 0) _exit(2);
      raise(SIGSTOP);
      _exit(EditInPlace(mode).ok() ? 0 : 1);
    }
    std::set<std::string> seen;
    int status = 0;
    while (waitpid(child, &status, 0) == child && WIFSTOPPED(status)) {
      seen.insert(SampleWeights());
      const int signal = WSTOPSIG(status);
      const intptr_t passed_on = signal == SIGSTOP || signal == SIGTRAP ? 0 : signal;
      ptrace(PTRACE_SYSCALL, child, nullptr, passed_on);
    }
    if (WIFEXITED(status) && WEXITSTATUS(status) == 2) GTEST_SKIP() << "tracing is not permitted";
    EXPECT_EQ(status, 0);
    EXPECT_EQ(seen, (std::set<std::string>{kOld, kNew}));
    EXPECT_EQ(Listing(), "m.onnx m.onnx.data ");
  }
}

// A cap on the size of files stands in for the disk: small ones stop the model, larger ones its
// data.
TEST_F(Replace, AFullDiskLeavesTheOldModel) {
  rlimit unlimited;
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &unlimited), 0);
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  for (const rlim_t cap : {0, 20, 1000, 4096}) {
    WriteOldModel();
    const rlimit limited = {cap, unlimited.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limited);
    const absl::Status status = EditInPlace(DataMode::kAsLoaded);
    setrlimit(RLIMIT_FSIZE, &unlimited);
    EXPECT_TRUE(Says(status, cap < 1000 ? "cannot write m.onnx: " : "cannot write m.onnx.data: "));
    EXPECT_EQ(WeightsAt("m.onnx"), kOld);
    EXPECT_EQ(Listing(), "m.onnx m.onnx.data ");
  }
  std::signal(SIGXFSZ, handler);
}

TEST_F(Replace, KeepsPermissions) {
  WriteOldModel();
  fs::permissions("m.onnx", fs::perms{0666});
  fs::permissions("m.onnx.data", fs::perms{0600});
  ASSERT_TRUE(IsOk(EditInPlace(DataMode::kAsLoaded)));
  EXPECT_EQ(fs::status("m.onnx").permissions(), fs::perms{0666});
  EXPECT_EQ(fs::status("m.onnx.data").permissions(), fs::perms{0600});
}

TEST_F(Replace, WritesThroughALink) {
  WriteOldModel();
  WriteFile("target.onnx", "");
  fs::create_symlink("target.onnx", "link.onnx");
  ASSERT_TRUE(IsOk(Convert("m.onnx", "link.onnx", DataMode::kEmbed)));
  EXPECT_TRUE(fs::is_symlink("link.onnx"));
  EXPECT_EQ(WeightsAt("target.onnx"), kOld);
}

TEST_F(Replace, NamesAPlaceThatCannotBeWritten) {
  WriteOldModel();
  fs::create_directory("folder");
  EXPECT_TRUE(Says(Convert("m.onnx", "no/out.onnx"), "cannot write no/out.onnx: No such file"));
  EXPECT_TRUE(Says(Convert("m.onnx", "folder"), "cannot write folder: "));
  EXPECT_TRUE(Says(Convert("m.onnx", "folder", DataMode::kEmbed), "cannot write folder: "));
  EXPECT_EQ(Listing(), "folder m.onnx m.onnx.data ");
}

}  // namespace
}  // namespace graft
