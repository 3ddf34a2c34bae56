"""`python -m pcr_service` is the same as `pcr-service`."""

from pcr_service.cli import main

if __name__ == "__main__":
    main()
