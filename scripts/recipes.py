"""The recipes of the manual, for the tests and the benchmark that run them."""

import os
import re
import sys

from scripts.refresh_examples import ROOT


def recipe(clue):
    """The one block of code in docs/shipping.md that holds the clue."""
    page = (ROOT / "docs" / "shipping.md").read_text("utf-8")
    (code,) = [
        code for code in re.findall(r"^```\w+\n(.*?)^```", page, re.MULTILINE | re.DOTALL) if clue in code
    ]
    return code


def local_spark():
    """A Spark session with one core, on loopback, whose workers run this Python."""
    from pyspark.sql import SparkSession

    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    settings = {
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
        "spark.driver.host": "127.0.0.1",
    }
    return SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
