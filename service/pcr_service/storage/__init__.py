"""Where models are kept: a cache, over a model store, over signed blobs."""
