"""What a person does to an explorer on the page, and what they see there."""

import re

from playwright.sync_api import expect

from tests.browser.harness import until

_PIXELS = """(canvas, [rgb]) => {
  const pixels = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
  let count = 0;
  for (let i = 0; i < pixels.length; i += 4) count += pixels[i + 3] === 255 && rgb.every((v, k) => pixels[i + k] === v);
  return count;
}"""


def choose_in(menu, option):
    """ipywidgets writes an option's spaces as no-break spaces, and our own menus do not."""
    text = re.compile("^" + r"\s".join(map(re.escape, option.split(" "))) + "$")
    menu.select_option(element=menu.locator("option").filter(has_text=text).first.element_handle())


class Screen:
    def __init__(self, notebook, number=0):
        self.page = notebook.page
        self.root = notebook.page.locator(".ct-explorer").nth(number)
        self.plane = self.root.locator(".ct-plane")
        expect(self.root.locator(".ct-scatter[data-drawn]")).to_be_visible()
        expect(self.root.locator(".ct-chart[data-drawn]").nth(3)).to_be_attached()

    def button(self, name):
        return self.root.get_by_role("button", name=name, exact=True)

    def menu(self, name):
        return self.root.locator(".widget-dropdown", has=self.page.get_by_text(name, exact=True)).locator("select")

    def choose(self, menu, option):
        choose_in(self.menu(menu), option)

    def chart(self, name):
        return self.root.locator(f'.ct-chart[aria-label^="{name}"]')

    def square(self, group, label):
        return self.chart("Matrix").locator(f'path[aria-label*="group: {group};"][aria-label*="label: {label};"]')

    def legend(self, name):
        return self.root.locator(".ct-legend").get_by_title(name, exact=True)

    def pixels(self, color):
        """How many of the map's pixels have this colour, at full strength."""
        return self.plane.locator("canvas").first.evaluate(_PIXELS, [list(bytes.fromhex(color[1:]))])

    def handle(self, slider):
        return self.root.locator(".widget-slider", has_text=slider).locator(".noUi-handle, .ui-slider-handle")

    def drag_slider(self, slider, pixels):
        self.handle(slider).hover()
        box = self.handle(slider).bounding_box()
        self.page.mouse.down()
        self.page.mouse.move(box["x"] + box["width"] / 2 + pixels, box["y"] + box["height"] / 2, steps=8)
        self.page.mouse.up()

    def point(self, across, up):
        """Where a place of the unzoomed map is on the page. The map runs from 0 to 1 inside a 14-pixel margin."""
        self.plane.scroll_into_view_if_needed()
        box = until(self.plane.bounding_box)
        return box["x"] + 14 + across * (box["width"] - 28), box["y"] + 14 + (1 - up) * (box["height"] - 28)

    def drag(self, *places):
        self.page.mouse.move(*self.point(*places[0]))
        self.page.mouse.down()
        for place in places[1:]:
            self.page.mouse.move(*self.point(*place), steps=3)
        self.page.mouse.up()

    def relabel(self, new_name):
        self.choose("Label as", "a new type:")
        self.root.get_by_placeholder("New type's name").fill(new_name)
        self.button("Relabel").click()
