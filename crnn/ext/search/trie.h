// A prefix tree over code points, for lexicons and for the vocabulary of a word model.
#pragma once

#include <algorithm>
#include <numeric>
#include <string>
#include <utility>

#include "search/frames.h"

namespace search {

// Nodes are numbered breadth first: siblings are adjacent and sorted, and follow their parent.
class Trie {
public:
    static constexpr int32_t kRoot = 0;

    struct Node {
        int32_t parent;
        int32_t depth;
        int32_t entry;  // The first entry that ends here, or kNone. Empty entries are left out.
        int32_t first_child;
        int32_t children;
    };

    explicit Trie(const std::vector<std::u32string>& entries) {
        std::vector<int32_t> order(entries.size());
        std::iota(order.begin(), order.end(), 0);
        std::stable_sort(order.begin(), order.end(),
                         [&](int32_t a, int32_t b) { return entries[a] < entries[b]; });
        std::vector<std::pair<size_t, size_t>> below{{0, order.size()}};  // Ranges of `order`.
        for (int32_t node = 0; node < size(); ++node) {
            auto [next, end] = below[node];
            const int32_t depth = nodes_[node].depth;
            for (; next < end && entries[order[next]].size() == static_cast<size_t>(depth);
                 ++next) {
                if (depth && nodes_[node].entry == kNone) nodes_[node].entry = order[next];
            }
            nodes_[node].first_child = size();
            while (next < end) {
                const size_t start = next;
                const char32_t symbol = entries[order[start]][depth];
                while (next < end && entries[order[next]][depth] == symbol) ++next;
                nodes_.push_back({node, depth + 1, kNone, 0, 0});
                symbols_.push_back(symbol);
                below.emplace_back(start, next);
                ++nodes_[node].children;
            }
        }
    }

    int32_t size() const { return static_cast<int32_t>(nodes_.size()); }
    int32_t depth() const { return nodes_.back().depth; }
    char32_t symbol(int32_t node) const { return symbols_[node]; }
    const Node& operator[](int32_t node) const { return nodes_[node]; }

    int32_t child(int32_t node, char32_t symbol) const {
        const auto first = symbols_.begin() + nodes_[node].first_child;
        const auto last = first + nodes_[node].children;
        const auto found = std::lower_bound(first, last, symbol);
        if (found == last || *found != symbol) return kNone;
        return static_cast<int32_t>(found - symbols_.begin());
    }

private:
    std::vector<Node> nodes_{Node{kNone, 0, kNone, 0, 0}};
    std::vector<char32_t> symbols_{U'\0'};
};

}  // namespace search
