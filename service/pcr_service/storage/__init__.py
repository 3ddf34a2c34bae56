"""Where models and datasets are kept: a shelf of signed files for each, over blobs."""
