#pragma once

#include <memory>

#include "denscan/sources/row_source.hpp"
#include "denscan/sources/tree_source.hpp"

namespace denscan {

// All are exact, and give the same results. `brute` is the blocked source; `dense` is the plain pass over all pairs,
// with Prim's spanning tree.
enum class Algorithm { automatic, kd_tree, brute, dense };

// The sources are slow to compile. A program of several units can set DENSCAN_SEPARATE_SOURCES in all of them, and
// instantiate this in one that includes make_source.hpp.
template <class = void>
std::unique_ptr<NeighbourSource> make_source(const Space& space, Algorithm algorithm, const Executor& executor);

}  // namespace denscan

#ifndef DENSCAN_SEPARATE_SOURCES
#include "denscan/sources/make_source.hpp"
#endif
