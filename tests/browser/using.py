"""The editor as a person uses it."""

import time

from selenium.webdriver import ActionChains, Keys


def press(browser, *keys, holding=None):
    actions = ActionChains(browser)
    if holding:
        actions.key_down(holding).send_keys(*keys).key_up(holding)
    else:
        actions.send_keys(*keys)
    actions.perform()


def retype(browser, text):
    press(browser, "a", holding=Keys.CONTROL)
    press(browser, text or Keys.BACKSPACE)


def found(browser, selector):
    return browser.find_elements("css selector", selector)


def texts(browser, selector):
    return [each.get_property("textContent") for each in found(browser, selector)]


def field(browser):
    return browser.switch_to.active_element.get_property("value")


def eventually(condition):
    deadline = time.monotonic() + 20
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result
