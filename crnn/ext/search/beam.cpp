#include "search/beam.h"

#include "search/entries.h"
#include "search/prefixes.h"

namespace search {
namespace {

// The summed probability of the paths that spell one prefix, times the scorer's factors. These are
// plain probabilities, rescaled now and then, so that adding paths takes no logarithm.
struct Hypothesis {
    int32_t prefix;
    int32_t earlier;  // The trail of marks before the last symbol.
    Mark mark;        // The last symbol's.
    double blank;     // Paths that end in a blank.
    double symbol;    // Paths that end in the last symbol.

    double total() const { return blank + symbol; }
};

constexpr double kRescaleAt = 1e6;

struct Trail {
    int32_t earlier;
    Mark mark;
};

// Without a branch, since a processor could not predict these tests.
template <class Item, class Test>
void keep_if(std::vector<Item>& items, Test test) {
    Item* end = items.data();
    for (const Item item : items) {
        *end = item;
        end += test(item);
    }
    items.resize(end - items.data());
}

// One pass over one line. Records are filled where they lie: copying one that has just been
// written stalls the processor.
class Beam {
public:
    Beam(const BeamSearch& search, const Frames& frames, size_t width, double least_share)
        : search_(search),
          frames_(frames),
          width_(width),
          least_share_(least_share),
          rules_(search),
          prefixes_(rules_) {
        if (prefixes_[PrefixTree::kEmpty].needs > frames.count) return;
        trails_.reserve(2048);
        next_.reserve(2 * width);
        beam_.reserve(2 * width);
        beam_.push_back({PrefixTree::kEmpty, kNone, {}, 1, 0});
        prefixes_[PrefixTree::kEmpty].slot = 0;
        for (int32_t done = 0; done < frames.count && !beam_.empty(); ++done) {
            frames_left_ = frames.count - 1 - done;
            frame_ = search.backwards ? frames_left_ : done;
            continue_prefixes();
            extend_prefixes();
            select();
        }
    }

    bool overflowed() const { return overflowed_; }

    std::vector<Reading> readings() {
        std::vector<std::pair<double, size_t>> ranking;
        for (size_t slot = 0; slot < beam_.size(); ++slot) {
            ranking.emplace_back(-std::log(beam_[slot].total()) - ending(beam_[slot]), slot);
        }
        std::sort(ranking.begin(), ranking.end());
        ranking.resize(std::min(ranking.size(), search_.nbest));
        std::vector<Reading> readings;
        readings.reserve(ranking.size());
        for (const auto& [cost, slot] : ranking) readings.push_back(trace(beam_[slot]));
        return readings;
    }

private:
    // The float exp is faster, as far as its range goes.
    double probability(Label label) const {
        const float log_prob = frames_[frame_][label];
        return log_prob > -80 ? std::exp(log_prob) : std::exp(double{log_prob});
    }

    // A repeated symbol needs a blank in between.
    double able_to_write(const Hypothesis& from, Label label) {
        return prefixes_[from.prefix].label == label ? from.blank : from.total();
    }

    void write_mark(Hypothesis& next, const Hypothesis& from, Label label) {
        next.earlier = static_cast<int32_t>(trails_.size());
        next.mark = {frame_, frame_, frames_[frame_][label]};
        Trail& trail = trails_.emplace_back();
        trail.earlier = from.earlier;
        trail.mark = from.mark;
    }

    // Each prefix in the beam takes a blank, repeats its last symbol, or is reached from its
    // parent.
    void continue_prefixes() {
        const double blank = probability(kBlank);
        Label cached_label = kBlank;  // Most prefixes end alike, and exp is the main cost here.
        double repeat = blank;
        next_.clear();
        best_ = 0;
        weakest_ = std::numeric_limits<double>::max();
        for (const Hypothesis& old : beam_) {
            const PrefixTree::Node& prefix = prefixes_[old.prefix];
            if (prefix.needs > frames_left_) continue;
            if (prefix.label != cached_label) repeat = probability(cached_label = prefix.label);
            Hypothesis& next = next_.emplace_back(old);
            next.blank = old.total() * blank;
            next.symbol = old.symbol * repeat;
            if (next.symbol > next.blank) {
                next.mark.last = frame_;
                next.mark.log_prob = std::max(next.mark.log_prob, frames_[frame_][prefix.label]);
            }
            if (prefix.parent != kNone && prefixes_[prefix.parent].slot != kNone) {
                const Hypothesis& parent = beam_[prefixes_[prefix.parent].slot];
                const double arriving = able_to_write(parent, prefix.label) * repeat * prefix.gain;
                if (arriving > next.total()) write_mark(next, parent, prefix.label);
                next.symbol += arriving;
            }
            best_ = std::max(best_, next.total());
            weakest_ = std::min(weakest_, next.total());
        }
    }

    // Adds the prefixes that are new to the beam, likely labels first, so that the bar rises early.
    void extend_prefixes() {
        bar_ = std::numeric_limits<double>::min();
        // A full beam takes no prefix that is weaker than all of its own.
        raise_bar(overflowed_ && next_.size() == width_ ? weakest_ : 0);
        double strongest = 0;
        for (const Hypothesis& old : beam_) {
            strongest = std::max(strongest, old.total() * prefixes_[old.prefix].ceiling);
        }
        candidates_.clear();
        const auto cutoff = [&] { return static_cast<float>(std::log(bar_ / strongest)); };
        frames_.each_at_least(frame_, cutoff(), [&](Label label) {
            if (label == kBlank || !search_.allowed[label]) return;
            candidates_.emplace_back(frames_[frame_][label], label);
        });
        if (candidates_.empty()) return;
        // The likeliest label usually raises the bar above most others, which then need no sorting.
        const Label likeliest = std::max_element(candidates_.begin(), candidates_.end())->second;
        extend_all(likeliest, probability(likeliest));
        if (candidates_.size() == 1) return;
        keep_if(candidates_, [&, least = cutoff()](const auto& candidate) {
            return (candidate.first >= least) & (candidate.second != likeliest);
        });
        std::make_heap(candidates_.begin(), candidates_.end());
        for (; !candidates_.empty(); candidates_.pop_back()) {
            std::pop_heap(candidates_.begin(), candidates_.end());
            const Label label = candidates_.back().second;
            const double emission = probability(label);
            if (strongest * emission < bar_) break;
            extend_all(label, emission);
        }
    }

    void extend_all(Label label, double emission) {
        for (const Hypothesis& old : beam_) {
            extend(old, label, able_to_write(old, label) * emission);
        }
        if (next_.size() > width_) keep_best();
    }

    void extend(const Hypothesis& old, Label label, double paths) {
        if (paths * prefixes_[old.prefix].ceiling < bar_) return;
        const int32_t id = prefixes_.child(old.prefix, label, bar_ / paths);
        if (id == kNone || prefixes_[id].slot != kNone || prefixes_[id].needs > frames_left_)
            return;
        paths *= prefixes_[id].gain;
        if (paths < bar_) return;
        Hypothesis& next = next_.emplace_back();
        next.prefix = id;
        next.symbol = paths;
        write_mark(next, old, label);
        best_ = std::max(best_, next.symbol);
        raise_bar(0);
    }

    void raise_bar(double least) {
        bar_ = std::max({bar_, least, overflowed_ ? best_ * least_share_ : 0});
    }

    void keep_best() {
        drop_below_bar();
        if (next_.size() <= width_) return;
        const auto last = next_.begin() + (width_ - 1);
        std::nth_element(
            next_.begin(), last, next_.end(),
            [](const Hypothesis& a, const Hypothesis& b) { return a.total() > b.total(); });
        next_.resize(width_);
        overflowed_ = true;
        raise_bar(next_.back().total());
    }

    void drop_below_bar() {
        keep_if(next_, [bar = bar_](const Hypothesis& next) { return next.total() >= bar; });
    }

    void select() {
        drop_below_bar();
        for (const Hypothesis& old : beam_) prefixes_[old.prefix].slot = kNone;
        beam_.swap(next_);
        for (size_t slot = 0; slot < beam_.size(); ++slot) {
            prefixes_[beam_[slot].prefix].slot = static_cast<int32_t>(slot);
        }
        if (1 / kRescaleAt < best_ && best_ < kRescaleAt) return;
        for (Hypothesis& kept : beam_) {
            kept.blank /= best_;
            kept.symbol /= best_;
        }
        log_scale_ += std::log(best_);
    }

    double ending(const Hypothesis& last) { return rules_.finish(prefixes_[last.prefix]); }

    Reading trace(const Hypothesis& last) {
        Reading reading;
        const double language = prefixes_[last.prefix].language;
        reading.optical = log_scale_ + std::log(last.total()) - language;
        reading.language = language + ending(last);
        const int32_t length = prefixes_[last.prefix].length;
        reading.labels.resize(length);
        reading.marks.resize(length);
        Trail trail{last.earlier, last.mark};
        for (int32_t id = last.prefix, done = 0; done < length; ++done) {
            const int32_t index = search_.backwards ? done : length - 1 - done;
            if (search_.backwards) std::swap(trail.mark.first, trail.mark.last);
            reading.labels[index] = prefixes_[id].label;
            reading.marks[index] = trail.mark;
            id = prefixes_[id].parent;
            trail = trails_[trail.earlier];
        }
        return reading;
    }

    const BeamSearch& search_;
    const Frames& frames_;
    const size_t width_;
    const double least_share_;
    Rules rules_;
    PrefixTree prefixes_;
    std::vector<Trail> trails_;
    std::vector<Hypothesis> beam_, next_;
    std::vector<std::pair<float, Label>> candidates_;
    int32_t frame_ = 0, frames_left_ = 0;
    double best_ = 0;  // The highest total in `next_`.
    double weakest_ = 0;  // The lowest, before any prefix is added.
    double bar_ = 0;   // What a total must reach to stay in `next_`.
    double log_scale_ = 0;
    bool overflowed_ = false;
};

constexpr size_t kSecondTryWidth = 512;

}  // namespace

std::vector<Reading> BeamSearch::operator()(const Frames& frames) const {
    if (lexicon && lexicon->whole_line) {
        if (auto entries = best_entries(*this, frames); !entries.empty()) return entries;
    }
    Beam beam(*this, frames, width, least_share);
    std::vector<Reading> readings = beam.readings();
    if (!readings.empty() || !beam.overflowed() || width >= kSecondTryWidth) return readings;
    return Beam(*this, frames, kSecondTryWidth, 0).readings();
}

}  // namespace search
