"""Uses and reads a dashboard, as a reader does. `within` is a page or a part of one."""

RULER, LANE = 22, 26  # pixels


def region(within, name):
    return within.get_by_role("region", name=name)


def press(within, name):
    within.get_by_role("button", name=name).click()


def position(within):
    return within.locator(".ips-position")


def step_shown(within):
    return int(within.get_by_role("slider").input_value())


def chips(within, name, look=""):
    """The names in a region's queues."""
    return region(within, name).locator(f".ips-chip{look and f'.ips-{look}'} .ips-name")


def spot(within, lane, share):
    """Return the timeline's canvas, and the point in a lane at a share of its width."""
    canvas = region(within, "Timeline").get_by_role("img")
    return canvas, {"x": canvas.bounding_box()["width"] * share, "y": RULER + (lane + 0.5) * LANE}


def click_lane(within, lane, share):
    canvas, point = spot(within, lane, share)
    canvas.click(position=point)
