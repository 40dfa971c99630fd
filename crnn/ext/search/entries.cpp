#include "search/entries.h"

#include "search/paths.h"
#include "search/prefixes.h"

namespace search {
namespace {

// A prefix, and the probability of the paths that have spelled it after each number of frames.
struct Branch {
    Prefix prefix;
    double bound;  // No entry that starts with the prefix scores higher.
    std::vector<double> blank;
    std::vector<double> symbol;
};

class EntrySearch {
public:
    EntrySearch(const BeamSearch& search, const Frames& frames)
        : search_(search), frames_(frames), rules_(search), columns_(frames.classes) {
        Branch root{rules_.start(), 0, {1}, std::vector<double>(frames.count + 1)};
        for (const double blank : column(kBlank)) root.blank.push_back(root.blank.back() * blank);
        branch_out(root);
        while (!pending_.empty()) {
            const Branch branch = std::move(pending_.back());
            pending_.pop_back();
            if (branch.bound <= bar()) continue;
            labels_.resize(branch.prefix.length);
            labels_.back() = branch.prefix.label;
            if (branch.prefix.needs == 0) offer(branch);
            branch_out(branch);
        }
    }

    std::vector<Reading> readings() {
        std::vector<Reading> readings;
        for (auto& [score, reading] : found_) {
            if (search_.backwards) std::reverse(reading.labels.begin(), reading.labels.end());
            reading.marks = likeliest_marks(frames_, reading.labels);
            readings.push_back(std::move(reading));
        }
        return readings;
    }

private:
    // One label's probabilities, in the order of the search.
    const std::vector<double>& column(Label label) {
        std::vector<double>& column = columns_[label];
        for (auto done = static_cast<int32_t>(column.size()); done < frames_.count; ++done) {
            const int32_t frame = search_.backwards ? frames_.count - 1 - done : done;
            column.push_back(std::exp(double{frames_[frame][label]}));
        }
        return column;
    }

    double bar() const {
        return found_.size() < search_.nbest ? kImpossible : found_.rbegin()->first;
    }

    // The likeliest child ends up on top, so that good entries raise the bar early.
    void branch_out(const Branch& parent) {
        const size_t first = pending_.size();
        const Lexicon& lexicon = *search_.lexicon;
        const Trie::Node& node = lexicon.trie[parent.prefix.lexicon];
        for (int32_t child = node.first_child; child < node.first_child + node.children; ++child) {
            const Label label = lexicon.labels.at(lexicon.trie.symbol(child));
            Prefix prefix;
            if (search_.allowed[label] && rules_.write(parent.prefix, label, prefix)) {
                add(parent, prefix);
            }
        }
        std::sort(pending_.begin() + first, pending_.end(),
                  [](const Branch& a, const Branch& b) { return a.bound < b.bound; });
    }

    void add(const Branch& parent, const Prefix& prefix) {
        const std::vector<double>&emission = column(prefix.label), &blank = column(kBlank);
        const bool repeats = prefix.label == parent.prefix.label;
        const auto arriving = [&](int32_t done) {
            return (parent.blank[done] + (repeats ? 0 : parent.symbol[done])) * emission[done];
        };
        double paths = 0;
        for (int32_t done = 0; done < frames_.count - prefix.needs; ++done) paths += arriving(done);
        const int32_t most_left = search_.lexicon->trie.depth() - prefix.length;
        const double bound =
            std::log(paths) + prefix.language + std::log(prefix.ceiling) * (most_left + 1);
        if (bound <= bar()) return;
        const std::vector<double> zeros(frames_.count + 1);
        Branch next{prefix, bound, zeros, zeros};
        for (int32_t done = 0; done < frames_.count; ++done) {
            next.blank[done + 1] = (next.blank[done] + next.symbol[done]) * blank[done];
            next.symbol[done + 1] = next.symbol[done] * emission[done] + arriving(done);
        }
        pending_.push_back(std::move(next));
    }

    void offer(const Branch& entry) {
        const double optical = std::log(entry.blank.back() + entry.symbol.back());
        const double language = entry.prefix.language + rules_.finish(entry.prefix);
        if (optical + language <= bar()) return;
        found_.emplace(optical + language, Reading{labels_, {}, optical, language});
        if (found_.size() > search_.nbest) found_.erase(std::prev(found_.end()));
    }

    const BeamSearch& search_;
    const Frames& frames_;
    Rules rules_;
    std::vector<std::vector<double>> columns_;
    std::vector<Branch> pending_;
    std::vector<Label> labels_;  // Those of the branch in hand.
    std::multimap<double, Reading, std::greater<>> found_;
};

}  // namespace

std::vector<Reading> best_entries(const BeamSearch& search, const Frames& frames) {
    return EntrySearch(search, frames).readings();
}

}  // namespace search
