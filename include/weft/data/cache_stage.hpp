#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "weft/data/stage.hpp"

namespace weft::detail {

/// One pass over a stage, which goes as far as any reader has asked. It is the same pass whenever it is made, so a
/// checkpoint need not hold it.
class CacheStore {
 public:
  CacheStore(const Stage& input, Pass pass) {
    pass.restarts = pass.epoch = 0;
    pass.caches = std::make_shared<Caches>();
    input_ = input.open(pass);
  }

  Outcome at(std::uint64_t position) {
    const std::lock_guard lock(mutex_);
    while (input_ && outcomes_.size() <= position) {
      Outcome outcome = Outcome::of([this] { return input_->next(); });
      outcome.is_end() ? input_.reset() : outcomes_.push_back(std::move(outcome));
    }
    return position < outcomes_.size() ? outcomes_[position] : Outcome{};
  }

 private:
  std::mutex mutex_;
  CursorPtr input_;
  std::vector<Outcome> outcomes_;
};

class CacheCursor final : public Cursor {
 public:
  CacheCursor(std::shared_ptr<CacheStore> store, StagePtr input, const Pass& pass)
      : Cursor("cache"), store_(std::move(store)), input_(std::move(input)), pass_(pass.without_caches()) {}

 private:
  Next advance() override {
    Outcome outcome = store_->at(position_);
    ++position_;
    return std::move(outcome).take();
  }
  void exchange_state(Archive& archive) override {
    archive.exchange(position_);
    input_->exchange_identity(archive, pass_);
  }

  std::shared_ptr<CacheStore> store_;
  StagePtr input_;
  Pass pass_;
  std::uint64_t position_ = 0;
};

inline StagePtr cache_stage(const StagePtr& input) {
  const auto for_loops = std::make_shared<Caches>();
  return make_stage(input->structure, {input}, {}, [=](const Pass& pass) -> CursorPtr {
    Caches& caches = pass.caches ? *pass.caches : *for_loops;
    const std::lock_guard lock(caches.mutex);
    std::shared_ptr<CacheStore>& store = caches.stores[{for_loops.get(), pass.is_split, pass.is_shared}];
    if (!store) store = std::make_shared<CacheStore>(*input, pass);
    return std::make_unique<CacheCursor>(store, input, pass);
  });
}

}  // namespace weft::detail
