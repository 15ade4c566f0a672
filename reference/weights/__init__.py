"""From a Spec to the weights of one axis: kernels, tap tables, and the cache that keeps them."""
