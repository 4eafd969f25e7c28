"""The colours that mean the same in the figures and in the workbook's charts."""

# The hues stay apart under the common kinds of colour blindness.
BLUE, ORANGE, GREEN, PINK, AMBER, SKY = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"
INK = "#1c2530"
SERIES = (BLUE, ORANGE, GREEN, PINK, AMBER, SKY, INK)
RATE_COLOURS = {"accuracy": GREEN, "sensitivity": ORANGE, "specificity": BLUE}
ZONE_COLOURS = {"review": "#66707c", "yes": AMBER}
SHADE_OPACITY = 0.2
