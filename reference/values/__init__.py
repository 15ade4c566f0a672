"""What happens to values around the tap tables: a constant border, and linear light."""

from .border import bordered, padded
from .transfer import from_light, to_light

__all__ = ["bordered", "from_light", "padded", "to_light"]
