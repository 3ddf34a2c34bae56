"""Prints the OpenAPI document. `make openapi` saves it as openapi/openapi.json."""

import json

from pcr_service.api.app import create_app

if __name__ == "__main__":
    print(json.dumps(create_app().openapi(), indent=2))
