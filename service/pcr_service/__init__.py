"""Principal component regression over HTTP: `api` calls `use_cases`, which call `storage`."""
