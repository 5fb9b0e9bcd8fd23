#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "weft/data/source_stages.hpp"
#include "weft/system/folder.hpp"

// The sources whose elements stream in.
namespace weft::detail {

/// The elements of one file or generator, in order.
class Reader {
 public:
  Reader() = default;
  virtual ~Reader() = default;
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;

  virtual Next read() = 0;
  /// Whether `read`, which has just thrown, can go on with the next element.
  virtual bool survived() const { return false; }

  /// The place that `resume` takes a new reader to. By default that is the number of `reads`, which it repeats.
  virtual std::uint64_t position(std::uint64_t reads) const { return reads; }
  virtual void resume(std::uint64_t from, std::uint64_t position) {
    for (std::uint64_t done = from; done < position; ++done) {
      Interruptible::check();
      Outcome outcome = Outcome::of([this] { return read(); });
      if (outcome.is_end()) fail<DataLossError>("the input ends before the place that was saved");
      if (outcome.failure && !survived()) outcome.failure->raise();
    }
  }
};

using OpenReader = std::function<std::unique_ptr<Reader>(const std::string& path)>;

/// Reads each of the files that its input names. After an error that a reader does not survive comes the next file.
class ReaderCursor final : public Cursor {
 public:
  ReaderCursor(const char* kind, StagePtr paths, const Pass& pass, OpenReader open)
      : Cursor(kind),
        stage_(std::move(paths)),
        pass_(pass.without_caches()),
        paths_(stage_->open(pass)),
        open_(std::move(open)) {}

 private:
  Next advance() override {
    while (path_ || take_next_path()) {
      Outcome outcome = Outcome::of([this] { return read(); });
      if (position_ == 0 && is_generator()) first_element_ = fingerprint(outcome, StringsAre::unknown);
      if (outcome.element || (outcome.failure && reader_ && reader_->survived())) {
        position_ = reader_->position(position_ + 1);
      } else {
        reader_.reset();
        path_.reset();
      }
      if (!outcome.is_end()) return std::move(outcome).take();
    }
    return std::nullopt;
  }

  bool take_next_path() {
    Outcome outcome = Outcome::of([this] { return paths_->next(); });
    if (!outcome.is_end()) ++paths_taken_;
    const Next name = std::move(outcome).take();
    if (!name) return false;
    if ((*name)[0].shape() != Shape{}) fail("the name of a file must be a scalar, not of shape ", (*name)[0].shape());
    path_ = (*name)[0].values<std::string>()[0];
    position_ = 0;
    return true;
  }

  Next read() {
    if (!reader_) {
      const std::uint64_t from = checked_reader_ ? 1 : 0;
      std::unique_ptr<Reader> reader = checked_reader_ ? std::move(checked_reader_) : open_(*path_);
      reader->resume(from, position_);
      reader_ = std::move(reader);
    }
    return reader_->read();
  }

  // The paths are listed again and never taken from a checkpoint, so their folder may have moved.
  void exchange_state(Archive& archive) override {
    std::uint64_t taken = paths_taken_;
    bool is_reading = path_.has_value();
    archive.exchange(taken);
    archive.exchange(is_reading);
    for (; paths_taken_ + (is_reading ? 1 : 0) < taken; ++paths_taken_) {
      if (Outcome::of([this] { return paths_->next(); }).is_end()) break;
    }
    if (is_reading && !path_) take_next_path();
    if (paths_taken_ != taken) fail("the saved input pipeline had more files than this one");
    archive.expect(file_name_of(path_.value_or("")));
    archive.exchange(position_);
    if (!archive.knows_data()) return;
    stage_->exchange_identity(archive, pass_);
    if (!is_generator()) return archive.expect_data(path_ && position_ != 0 ? fingerprint_of_file(*path_) : 0);
    bool is_known = first_element_ != 0;
    archive.exchange(is_known);
    archive.expect_data(archive.restores() && is_known ? read_first_element(archive.strings_are()) : first_element_);
  }

  bool is_generator() const { return path_ && path_->empty(); }

  /// Only its elements tell one generator from another. It is kept, since it may not be able to give that one again.
  std::uint32_t read_first_element(StringsAre kind) {
    checked_reader_ = open_(*path_);
    const Outcome outcome = Outcome::of([this] { return checked_reader_->read(); });
    first_element_ = fingerprint(outcome, StringsAre::unknown);
    return fingerprint(outcome, kind);
  }

  static std::uint32_t fingerprint(const Outcome& outcome, StringsAre kind) {
    return outcome.element ? fingerprint_of(*outcome.element, kind) : 0;
  }

  StagePtr stage_;
  Pass pass_;
  CursorPtr paths_;
  OpenReader open_;
  std::optional<std::string> path_;
  std::uint64_t paths_taken_ = 0, position_ = 0;
  std::uint32_t first_element_ = 0;
  std::unique_ptr<Reader> reader_, checked_reader_;
};

inline StagePtr reader_stage(const char* kind, const StagePtr& paths, Structure structure, const OpenReader& open) {
  return make_stage(std::move(structure), {paths}, {}, [=](Pass pass) -> CursorPtr {
    pass.names_files = true;
    return std::make_unique<ReaderCursor>(kind, paths, pass, open);
  });
}

/// Each pass calls a copy of `generate` until that gives nothing or throws.
inline StagePtr generator_stage(Structure structure, const std::function<Next()>& generate) {
  struct Generator final : Reader {
    explicit Generator(std::function<Next()> function) : generate(std::move(function)) {}
    Next read() override { return generate(); }
    std::function<Next()> generate;
  };
  const StagePtr once = slices_stage({argument_of(io::AnyArray(DType::string, {1}))});
  return reader_stage("generator", once, std::move(structure),
                      [generate](const std::string& /*path*/) { return std::make_unique<Generator>(generate); });
}

}  // namespace weft::detail
