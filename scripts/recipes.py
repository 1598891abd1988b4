"""The recipes of the manual, for the tests and the benchmark that run them."""

import os
import re
import sys

from scripts.refresh_examples import ROOT


def recipe(clue):
    """The one block of code in the manual that holds the clue."""
    manual = "\n".join(page.read_text("utf-8") for page in (ROOT / "docs").rglob("*.md"))
    blocks = re.findall(r"^```\w+\n(.*?)^```", manual, re.MULTILINE | re.DOTALL)
    (code,) = [code for code in blocks if clue in code]
    return code


def local_spark(mode="classic"):
    """A "classic" or "connect" session with one core, on loopback, whose workers run this Python."""
    from pyspark.sql import SparkSession

    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    settings = {
        "spark.api.mode": mode,
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
        "spark.driver.host": "127.0.0.1",
    }
    return SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
