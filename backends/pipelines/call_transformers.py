"""Calls a Hugging Face image processor, with the settings that it was saved with."""

from __future__ import annotations

from functools import cache
from importlib.util import find_spec
from typing import Any

# Each form, by the name under which transformers 5 knows it.
BACKENDS = {"pillow": "pil", "torchvision": "torchvision"}


@cache
def load(name: str, form: str) -> Any:
    """Load the processor. With no `form`, it is the one that transformers picks."""
    import transformers

    # Without torchvision, the name at the top of the package is only a stand-in that raises.
    from transformers.models.auto.image_processing_auto import AutoImageProcessor

    if form == "torchvision" and not find_spec("torchvision"):  # transformers would quietly use Pillow
        raise OSError("its torchvision form needs torchvision. Install that, or name the @pillow form.")
    options: dict[str, Any] = {}
    if form and int(transformers.__version__.partition(".")[0]) < 5:
        options["use_fast"] = form == "torchvision"
    elif form:
        options["backend"] = BACKENDS[form]
    return AutoImageProcessor.from_pretrained(name, trust_remote_code=False, **options)


def preprocess(image: Any, name: str, form: str) -> Any:
    from PIL import Image

    result = load(name, form)(images=Image.fromarray(image))
    batch = result["pixel_values"]
    # Unless it is asked for one library's tensors, it may leave the batch as a list.
    return batch[0][None] if isinstance(batch, list) and hasattr(batch[0], "ndim") else batch
