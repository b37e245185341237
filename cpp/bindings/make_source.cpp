#include "denscan/sources/make_source.hpp"

template std::unique_ptr<denscan::NeighbourSource> denscan::make_source(const Space&, Algorithm, const Executor&);
