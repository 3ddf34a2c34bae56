"""Keys, and with none, the guards against other sites' pages."""

import re

import pytest

from pcr_service.api.app import create_app
from pcr_service.cli import main
from pcr_service.server.serving import check_exposure
from pcr_service.settings import Settings

DOCUMENT = create_app(Settings(store="unused")).openapi()
PROBES = ["/health/live", "/health/ready"]
EVERYWHERE = "0.0.0.0"  # noqa: S104


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def test_every_route_but_the_probes_needs_a_key_and_says_so(serve, problem):
    client = serve(api_keys="secret")
    assert DOCUMENT["components"]["securitySchemes"]["bearer"]["scheme"] == "bearer"
    for template, operations in DOCUMENT["paths"].items():
        for method, operation in operations.items():
            response = client.request(method, re.sub(r"{.*?}", "a", template))
            if template in PROBES:
                assert (response.status_code, operation["security"]) == (200, [])
            else:
                problem(response, 401, "missing_key")
                assert response.headers["www-authenticate"] == "Bearer"
                assert operation["security"] == [{"bearer": []}]


def test_the_docs_need_no_key_and_open_nothing_else(serve):
    client = serve(api_keys="secret")
    for path in ("/", "/docs", "/openapi.json", "/docs/assets/swagger-ui.css"):
        assert client.get(path, follow_redirects=True).status_code == 200
    for path in ("/docs/assets/%2e%2e/%2e%2e/models", "/health/live/%2e%2e/models", "/docsx"):
        assert client.get(path).status_code in {401, 404}


def test_any_of_the_keys_works_from_anywhere(serve, fit, predict):
    client = serve(api_keys="old, new")
    client.headers.update(bearer("old") | {"Host": "pcr.example", "Origin": "https://a.example"})
    model_id = fit(client)
    client.headers["Authorization"] = "bearer  new"
    assert predict(client, model_id).status_code == 200


@pytest.mark.parametrize(
    ("authorization", "code"),
    [
        (b"Bearer secre", "invalid_key"),
        (b"Bearer secret2", "invalid_key"),
        (b"Bearer", "invalid_key"),
        (b"Bearer s\xe9cret", "invalid_key"),
        (b"Basic secret", "missing_key"),
        (b"secret", "missing_key"),
    ],
)
def test_a_wrong_key_is_refused_and_not_repeated(serve, problem, authorization, code):
    response = serve(api_keys="secret,").get("/models", headers={"Authorization": authorization})
    assert "secre" not in problem(response, 401, code)["detail"]


@pytest.mark.parametrize("host", [EVERYWHERE, "::", "", "192.0.2.1", "localhost.example"])
def test_beyond_loopback_the_start_needs_keys_or_consent(host, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match=r"PCR_API_KEYS.*PCR_ALLOW_NO_AUTH"):
        main(["serve", "--host", host])
    assert not list(tmp_path.iterdir())
    check_exposure(host, Settings(api_keys="secret"))
    check_exposure(host, Settings(allow_no_auth=True))


def test_a_bad_key_is_not_shown(monkeypatch):
    monkeypatch.setenv("PCR_API_KEYS", "first second")
    with pytest.raises(SystemExit, match="PCR_API_KEYS") as stop:
        main(["serve"])
    assert "second" not in str(stop.value)


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site", "Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "same-origin", "Origin": "http://rebound.example"},
    ],
)
def test_another_sites_page_changes_nothing(client, fit, training, problem, headers):
    model_id = fit(client)
    for path in ("/fit", "/predict"):
        problem(client.post(path, json=training, headers=headers), 403, "cross_site_request")
    problem(client.delete(f"/models/{model_id}", headers=headers), 403, "cross_site_request")

    listed = client.get("/models", headers=headers)  # a link works, and the page cannot read it
    assert [entry["model_id"] for entry in listed.json()["models"]] == [model_id]
    assert "access-control-allow-origin" not in listed.headers


@pytest.mark.parametrize(
    "headers",
    [
        {"Content-Type": "text/plain"},
        {"Host": "localhost:8000", "Origin": "http://localhost:8000"},
        {"Origin": "http://localhost:8000", "Sec-Fetch-Site": "same-origin"},
        {"Origin": "https://pcr.example", "Sec-Fetch-Site": "same-origin"},
    ],
    ids=["program", "old browser", "docs page", "docs page through a proxy"],
)
def test_programs_and_the_services_own_page_are_let_in(serve, training, headers):
    client = serve(allowed_hosts="pcr.example")
    assert client.post("/fit", json=training, headers=headers).status_code == 201


def test_only_loopback_and_named_hosts_are_served(serve, problem):
    client = serve(allowed_hosts="PCR.example:443,*.lab.example,[fd00::5]")

    for host in ("LocalHost:1", "127.0.0.2", "[::1]:80", "pcr.example.", "a.lab.example:8"):
        assert client.get("/models", headers={"Host": host}).status_code == 200, host
    assert client.get("/models", headers={"Host": "[fd00::5]:8000"}).status_code == 200
    for host in ("a.example", "127.0.0.1.example", "xlab.example", "a@localhost", EVERYWHERE):
        refusal = problem(client.get("/models", headers={"Host": host}), 403, "host_not_allowed")
        assert "PCR_ALLOWED_HOSTS" in refusal["detail"]
        for probe in PROBES:
            assert client.get(probe, headers={"Host": host}).status_code == 200


def test_allowing_every_host_still_keeps_other_sites_out(serve, problem):
    client = serve(allowed_hosts="*")
    client.headers.update({"Host": "pcr.example", "Origin": "http://other.example"})
    assert client.get("/models").status_code == 200
    problem(client.post("/fit"), 403, "cross_site_request")
