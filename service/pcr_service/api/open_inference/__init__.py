"""The Open Inference Protocol (KServe V2) over REST, with the binary tensor extension."""
