// crnn.ext._search. crnn.decoding checks shapes and builds the tables; this converts and calls.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <atomic>
#include <future>

#include "search/beam.h"
#include "search/paths.h"

namespace nb = nanobind;
using namespace nb::literals;
using namespace search;

namespace {

using LogProbs = nb::ndarray<const float, nb::ndim<2>, nb::c_contig, nb::device::cpu>;

Frames checked_frames(const LogProbs& array) {
    const Frames frames{array.data(), static_cast<int32_t>(array.shape(0)),
                        static_cast<int32_t>(array.shape(1))};
    frames.check();
    return frames;
}

std::u32string code_points(nb::handle text) {
    std::u32string points(nb::len(text), U'\0');
    for (size_t i = 0; i < points.size(); ++i) points[i] = PyUnicode_ReadChar(text.ptr(), i);
    return points;
}

std::vector<std::u32string> each_code_points(const nb::list& texts) {
    std::vector<std::u32string> all;
    for (nb::handle text : texts) all.push_back(code_points(text));
    return all;
}

// Indexed by label, so with a place for the blank.
std::u32string by_label(const nb::str& symbols) { return U'\0' + code_points(symbols); }

nb::tuple to_python(const Reading& reading, const nb::str& symbols) {
    std::vector<Py_UCS4> points(reading.labels.size());
    for (size_t i = 0; i < points.size(); ++i) {
        points[i] = PyUnicode_ReadChar(symbols.ptr(), reading.labels[i] - 1);
    }
    PyObject* text = PyUnicode_FromKindAndData(PyUnicode_4BYTE_KIND, points.data(), points.size());
    if (!text) throw nb::python_error();
    const nb::bytes marks(reading.marks.data(), reading.marks.size() * sizeof(Mark));
    return nb::make_tuple(nb::steal(text), reading.optical, reading.language, marks);
}

template <class Work>
auto without_gil(Work work) {
    nb::gil_scoped_release released;
    return work();
}

struct Search {
    nb::str symbols;
    BeamSearch beam;

    nb::list decode(const std::vector<LogProbs>& lines, size_t threads) const {
        std::vector<std::vector<Reading>> results(lines.size());
        std::atomic<size_t> next{0};
        const auto work = [&] {
            for (size_t i; (i = next++) < lines.size();)
                results[i] = beam(checked_frames(lines[i]));
        };
        without_gil([&] {
            std::vector<std::future<void>> workers;
            while (workers.size() + 1 < std::min(threads, lines.size())) {
                workers.push_back(std::async(std::launch::async, work));
            }
            work();
            for (auto& worker : workers) worker.get();
        });
        nb::list all;
        for (const auto& readings : results) {
            nb::list line;
            for (const Reading& reading : readings) line.append(to_python(reading, symbols));
            all.append(line);
        }
        return all;
    }
};

void raise_crnn_error(const std::exception_ptr& thrown, void*) {
    try {
        std::rethrow_exception(thrown);
    } catch (const BadInput& error) {
        const nb::object type = nb::module_::import_("crnn.errors").attr("CrnnError");
        PyErr_SetString(type.ptr(), error.what());
    }
}

}  // namespace

NB_MODULE(_search, m) {
    nb::register_exception_translator(raise_crnn_error);

    m.def("best_path", [](const LogProbs& line, const nb::str& symbols, const nb::bytes& allowed) {
        const char* flags = allowed.c_str();
        return to_python(without_gil([&] { return best_path(checked_frames(line), flags); }),
                         symbols);
    });
    m.def("align", [](const LogProbs& line, const nb::str& symbols,
                      const std::vector<Label>& labels) {
        return to_python(without_gil([&] { return align(checked_frames(line), labels); }), symbols);
    });

    nb::class_<Ngram>(m, "Ngram")
        .def("__init__",
             [](Ngram* self, std::string_view text) { new (self) Ngram(read_arpa(text)); })
        .def_prop_ro("order", &Ngram::order)
        .def_ro("vocabulary", &Ngram::vocabulary)
        .def("score", [](const Ngram& self, const std::vector<Token>& tokens) {
            double sum = 0;
            int32_t context = self.begin();
            for (const Token token : tokens) {
                const Ngram::Step step = self.step(context, token);
                sum += step.log_prob;
                context = step.context;
            }
            return sum + self.step(context, Ngram::kEnd).log_prob;
        });

    nb::class_<Spelling>(m, "Spelling")
        .def("__init__", [](Spelling* self, const Ngram& model, const nb::list& words,
                            const nb::str& symbols, Flags separators) {
            new (self)
                Spelling(model, each_code_points(words), by_label(symbols), std::move(separators));
        });

    nb::class_<Scorer>(m, "Scorer")
        .def(nb::init<std::shared_ptr<const Ngram>, std::vector<Token>,
                      std::shared_ptr<const Spelling>, double, double>(),
             "model"_a, "tokens"_a, "spelling"_a.none(), "weight"_a, "bonus"_a)
        .def("score", &Scorer::score);

    nb::class_<Pattern>(m, "Pattern")
        .def(nb::init<std::vector<int32_t>, std::vector<std::vector<States>>,
                      std::vector<int32_t>>());

    nb::class_<Lexicon>(m, "Lexicon")
        .def("__init__", [](Lexicon* self, const nb::list& entries, const nb::str& symbols,
                            Flags separators, Flags unspaced, bool whole_line) {
            new (self) Lexicon(each_code_points(entries), by_label(symbols), std::move(separators),
                               std::move(unspaced), whole_line);
        });

    nb::class_<Search>(m, "Search")
        .def(
            "__init__",
            [](Search* self, const nb::str& symbols, size_t width, size_t nbest, double least_share,
               bool backwards, Flags allowed, std::shared_ptr<const Scorer> scorer,
               std::shared_ptr<const Pattern> pattern, std::shared_ptr<const Lexicon> lexicon) {
                new (self) Search{symbols,
                                  {width, nbest, least_share, backwards, std::move(allowed), scorer,
                                   pattern, lexicon}};
            },
            "symbols"_a, "width"_a, "nbest"_a, "least_share"_a, "backwards"_a, "allowed"_a,
            "scorer"_a.none(), "pattern"_a.none(), "lexicon"_a.none())
        .def("decode", &Search::decode);
}
