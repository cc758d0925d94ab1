"""What a chart looks like."""

import io


def svg(chart):
    picture = io.StringIO()
    chart.save(picture, format="svg")
    return picture.getvalue()
