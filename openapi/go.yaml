# For openapi-generator: generate -i openapi/openapi.json -c openapi/go.yaml -o FOLDER
generatorName: go
additionalProperties:
  packageName: pcr
  useOneOfDiscriminatorLookup: true  # or `pls` and `simple`, which look alike, cannot be told apart
  enumClassPrefix: true  # or two enumerations that share a value do not compile
