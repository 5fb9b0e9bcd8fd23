#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/data/stage.hpp"

namespace weft::detail {

/// Which of its datasets an iterator reads in one session, and how far it is.
class IteratorState {
 public:
  bool is_initialized() const { return cursor_ != nullptr; }
  Next next() { return cursor_->next(); }

  /// Starts a pass over one of the `datasets`, with a value for each of its tensors.
  void initialize(const std::vector<StagePtr>& datasets, std::size_t index, Components fed) {
    cursor_.reset();
    index_ = index;
    fed_.clear();
    for (io::AnyArray& value : fed) fed_.push_back(std::make_shared<io::AnyArray>(std::move(value)));
    ++passes_;
    fixes_splits_ = true;
    open(*datasets[index]);
  }

  std::string save(const std::vector<StagePtr>& datasets) {
    return Archive::save([&](Archive& archive) { exchange(archive, datasets); });
  }

  static IteratorState restore(std::string_view saved, const std::vector<StagePtr>& datasets) {
    Archive archive(saved);
    IteratorState state;
    state.exchange(archive, datasets);
    archive.require_end();
    return state;
  }

 private:
  void open(const Stage& dataset) {
    // What was cached of other fed values is stale.
    if (!caches_[index_] || !fed_.empty()) caches_[index_] = std::make_shared<Caches>();
    Pass pass{.entropy = entropy_, .restarts = passes_ - 1, .caches = caches_[index_], .fixes_splits = fixes_splits_};
    for (std::size_t i = 0; i < fed_.size(); ++i) pass.fed[dataset.fed[i].tensor] = fed_[i];
    cursor_ = dataset.open(pass);
  }

  void exchange(Archive& archive, const std::vector<StagePtr>& datasets) {
    bool has_cursor = is_initialized();
    archive.exchange(entropy_);
    archive.exchange(passes_);
    archive.exchange(has_cursor);
    if (!has_cursor) return;
    archive.knows_data() ? archive.exchange(fixes_splits_) : void(fixes_splits_ = false);
    archive.exchange(index_);
    if (index_ >= datasets.size()) fail("the saved iterator read dataset ", index_, ", but this has ", datasets.size());
    const Stage& dataset = *datasets[index_];
    archive.expect(concat(dataset.fed.size(), " tensors"));
    for (std::size_t i = 0; i < dataset.fed.size(); ++i) {
      if (archive.restores()) fed_.push_back(std::make_shared<io::AnyArray>());
      archive.exchange(*fed_[i], dataset.fed[i].dtype);
    }
    if (archive.restores()) open(dataset);
    cursor_->exchange(archive);
  }

  std::uint64_t entropy_ = fresh_entropy(), passes_ = 0, index_ = 0;
  std::vector<std::shared_ptr<io::AnyArray>> fed_;
  std::map<std::uint64_t, std::shared_ptr<Caches>> caches_;
  bool fixes_splits_ = true;
  CursorPtr cursor_;
};

}  // namespace weft::detail
