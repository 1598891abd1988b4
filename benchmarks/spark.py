"""The manual's recipe for Spark, against a UDF that returns each text's length."""

import tempfile
from contextlib import chdir
from pathlib import Path

import pandas as pd
import polars as pl
from pyspark.sql.functions import pandas_udf

import termsift
from benchmarks.common import best_times, print_table, read, run_parts
from scripts.recipes import local_spark, recipe

N_ROWS = 1_000_000


def length(texts: pd.Series) -> pd.Series:
    return texts.str.len()


def udf(corpora: Path) -> None:
    rows = []
    with local_spark() as spark:
        for task in ("skew/hotel", "topics/thucnews", "topics/banking77"):
            train, test = read(corpora, f"{task}/train"), read(corpora, f"{task}/test")
            with tempfile.TemporaryDirectory() as folder, chdir(folder):
                termsift.train(train.texts, train.labels, assess=False).model.save("model.json")
                path = Path(folder, "texts.parquet")
                pl.DataFrame({"text": test.texts}).sample(
                    N_ROWS, with_replacement=True, seed=0
                ).write_parquet(path)
                names = {"spark": spark}
                exec(recipe("pandas_udf").replace('"texts.parquet"', repr(str(path))), names)
                plain = spark.read.parquet(str(path)).withColumn("length", pandas_udf(length, "long")("text"))
                writers = [
                    frame.write.format("noop").mode("overwrite") for frame in (names["labelled"], plain)
                ]
                ours, theirs = best_times([writer.save for writer in writers], repeats=3)
            rows.append([task, f"{N_ROWS / ours:,.0f}", ours / theirs])
    print_table(["Spark, on one core", "Texts a second", "Time against the length of each text"], rows)


if __name__ == "__main__":
    run_parts(__doc__, udf)
