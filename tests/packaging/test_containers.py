"""The container files, read as text: their settings are real, and open nothing by accident."""

import re
from pathlib import Path

import pytest
import yaml

from pcr_service.errors import ConfigurationError
from pcr_service.server.serving import check_exposure
from pcr_service.settings import Settings

CHECKOUT = Path(__file__).resolve().parents[2]
IMAGE = dict(re.findall(r"\b(PCR_\w+)=(\S+)", (CHECKOUT / "Dockerfile").read_text()))
SERVICES = yaml.safe_load((CHECKOUT / "docker-compose.yml").read_text())["services"]
EVERYWHERE = "0.0.0.0"  # noqa: S104


def settings_from(environment):
    """Less what compose takes from the shell. An unknown name is refused."""
    ours = {name: value for name, value in environment.items() if name.startswith("PCR_")}
    return Settings(**{name[4:].lower(): value for name, value in ours.items() if "$" not in value})


def test_the_image_alone_does_not_start_without_keys():
    with pytest.raises(ConfigurationError):
        check_exposure(EVERYWHERE, settings_from(IMAGE))


@pytest.mark.parametrize("name", ["pcr-service", "replica-1", "replica-2"])
def test_a_composed_service_starts_and_answers_to_its_name(name):
    settings = settings_from(IMAGE | SERVICES[name]["environment"])
    check_exposure(EVERYWHERE, settings)
    assert name in settings.allowed_hosts


def test_compose_publishes_on_loopback_only():
    ports = [port for service in SERVICES.values() for port in service.get("ports", [])]
    assert {port.partition(":")[0] for port in ports} == {"127.0.0.1"}
