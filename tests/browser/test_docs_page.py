"""The interactive docs work with nothing but the service."""

import pytest
from playwright.sync_api import expect


@pytest.mark.parametrize("prefix", ["", "/lab/pcr"])
def test_a_model_can_be_fitted_from_the_front_page(page, service):
    page.goto(f"{service}/")
    assert page.url == f"{service}/docs"

    operation = page.locator(".opblock", has=page.locator('[data-path="/fit"]'))
    operation.locator(".opblock-summary-control").click()
    with page.expect_response(f"{service}/fit") as answer:
        operation.get_by_role("button", name="Execute").click()

    assert answer.value.status == 201
    shown = operation.locator(".live-responses-table")
    expect(shown).to_contain_text(answer.value.json()["model_id"])
