"""Where models, datasets, aliases and jobs are kept: signed files, in a folder or a bucket."""
