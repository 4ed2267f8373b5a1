import pytest
from appliance_driver import MICROPHONE_SETTING, ApplianceDriver


@pytest.fixture(scope="package")
def appliance(flash_card):
    """One running appliance, shared by all tests in this package."""
    with ApplianceDriver(flash_card({"signbox.toml": MICROPHONE_SETTING})) as driver:
        driver.wait_until_ready()
        yield driver
