"""The words for a pipeline's stages, and for how two pipelines differ."""
