// Blobs that are computed on request, as a writer sees them. ops/recipes has the recipes.

#ifndef GRAFT_IR_RECIPE_RECIPE_H_
#define GRAFT_IR_RECIPE_RECIPE_H_

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "graft/ir/tensor.h"

namespace graft {

// One thread's working memory. It is kept from job to job, since fresh pages cost more than the
// arithmetic that fills them.
class Scratch {
 public:
  // Uninitialized bytes. Leases end in the opposite order to that in which they began.
  class Lease {
   public:
    Lease(Scratch& scratch, size_t size) : scratch_(scratch) {
      if (scratch.used_ == scratch.buffers_.size()) scratch.buffers_.emplace_back(size);
      Buffer& buffer = scratch.buffers_[scratch.used_++];
      if (buffer.size() < size) buffer = Buffer(size);
      data_ = buffer.data();
    }
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease() { --scratch_.used_; }

    char* data() const { return data_; }
    template <typename T>
    T* as() const {
      return reinterpret_cast<T*>(data_);
    }

   private:
    Scratch& scratch_;
    char* data_;
  };

 private:
  std::vector<Buffer> buffers_;
  size_t used_ = 0;
};

// A computation with one or more results, cut into jobs that may run in any order and at once.
// Together they give each byte of each result once. A job takes some 20 MiB at most.
class Recipe {
 public:
  using Emit = absl::FunctionRef<void(int result, uint64_t offset, std::string_view bytes)>;

  virtual ~Recipe() = default;
  virtual int64_t num_jobs() const = 0;
  virtual absl::Status Run(int64_t job, Scratch& scratch, Emit emit) const = 0;
};

// One result of a recipe. Read() gives any range, but running the jobs is faster: they read their
// sources in long runs, and once for all results.
class RecipeBlob : public Blob {
 public:
  virtual const Recipe& recipe() const = 0;
  virtual int result() const = 0;
  virtual uint64_t size() const = 0;
};

}  // namespace graft

#endif  // GRAFT_IR_RECIPE_RECIPE_H_
