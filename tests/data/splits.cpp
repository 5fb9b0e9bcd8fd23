#include <set>

#include "data/support.hpp"

namespace test::pipelines {

using Members = std::multiset<std::int64_t>;

inline Members members_of(const Numbers& dataset) {
  Members members;
  for (const Longs& x : dataset) members.insert(x.begin(), x.end());
  return members;
}

TEST_CASE_METHOD(Fresh, "the parts of a shuffled dataset are disjoint, and the same in every epoch and program") {
  const std::vector<std::function<Numbers()>> sources{
      [] { return data::range(60).shuffle(60); }, [] { return data::range(60).shuffle(20, {.seed = 1}); },
      [] { return data::range(60).shuffle(60, {.reshuffle_each_iteration = false}); },
      [] { return data::range(60).shuffle(9).cache().shuffle(30).prefetch(2); },
      [] { return data::range(60).shuffle(60).batch(2).repeat(1); }};
  for (const bool has_graph_seed : {false, true}) {
    if (has_graph_seed) tf::set_random_seed(4);
    for (const auto& source : sources) {
      const Numbers shared = source();
      members_of(shared);
      for (const auto& [first, second] : {std::pair{shared.take(20), shared.skip(20)},
                                          {source().take(20), source().skip(20)},
                                          {source().shard(2, 0), source().shard(2, 1)}}) {
        const Members part = members_of(first);
        Members all = members_of(second), twice = part;
        all.insert(part.begin(), part.end());
        twice.insert(part.begin(), part.end());
        CHECK(all == members_of(data::range(60)));
        CHECK(part != members_of(data::range(std::ssize(part))));
        CHECK(members_of(first.repeat(2)) == twice);

        Fresh fresh;
        const auto iterator = first.make_initializable_iterator();
        const auto next = iterator.get_next();
        for (int epoch = 0; epoch < 2; ++epoch) {
          fresh.session.run(iterator.initializer());
          CHECK(drain(fresh.session, next) == elements(first));
        }
      }
    }
  }
}

TEST_CASE_METHOD(Fresh, "a shuffle after a split, or before a repeat that is cut short, changes with each epoch") {
  for (const Numbers& two_epochs :
       {data::range(40).take(30).shuffle(30).repeat(2), data::range(30).shuffle(30).repeat().take(60)}) {
    std::vector<Longs> epochs;
    for (const Longs& epoch : two_epochs.batch(30)) epochs.push_back(epoch);
    CHECK(epochs.at(0) != epochs.at(1));
  }
}

}  // namespace test::pipelines
