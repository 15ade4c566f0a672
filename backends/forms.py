"""The forms of call that a backend can be asked besides the plain one."""

# The size is a box, which the output fits inside, or covers, at the input's aspect ratio.
FITS = ("not-larger", "not-smaller")
# Any resize must refuse these, so a backend need not declare them.
BAD_SIZES = ("zero-size", "negative-size", "fractional-size", "long-size")
INVALID = (*BAD_SIZES, "unknown-size-length", "wrong-rank", "no-spatial-axes", "not-a-tensor")
SYMBOLIC = ("symbolic-input", "symbolic-size", "symbolic-scalar-size")
UNKNOWN = ("unknown-shape", "unknown-rank", "unknown-size", "unknown-dtype")
FORMS = ("scalar-size", *FITS, *SYMBOLIC, *UNKNOWN, *INVALID)

# In a matrix, these stand for a profile's `refuses` tables and for what lies outside its `supports`.
REFUSED, UNSUPPORTED = "refused", "unsupported"
PLAIN = "plain"
