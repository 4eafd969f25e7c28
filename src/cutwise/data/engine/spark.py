"""What Spark needs beyond narwhals: quoted names, and the vectors that its models give."""

from typing import Any

import narwhals as nw

from cutwise.core.errors import CutwiseError


def holds(frame: nw.LazyFrame[Any]) -> bool:
    """Whether the frame's rows are in Spark."""
    return frame.implementation in (nw.Implementation.PYSPARK, nw.Implementation.PYSPARK_CONNECT)


def quoted(name: str) -> str:
    """A name that Spark will not take apart at its dots."""
    return "`" + name.replace("`", "``") + "`"


def is_vector(frame: nw.LazyFrame[Any], name: str) -> bool:
    """Whether a column holds Spark ML's vectors."""
    return bool(frame.to_native().schema[name].dataType.simpleString() == "vector")


def second_element(frame: nw.LazyFrame[Any], name: str) -> nw.Expr:
    """The number for class 1 in a binary classifier's vectors, as Spark's own evaluator takes it."""
    from pyspark.ml.functions import vector_to_array

    native = frame.to_native()
    vectors = native[quoted(name)]
    first = native.select(vectors).where(vectors.isNotNull()).first()
    if first is not None and len(first[0]) != 2:
        raise CutwiseError(
            f"{name!r} holds vectors of {len(first[0])} numbers, not one for each of two classes. "
            "Pick one with pyspark.ml.functions.vector_to_array."
        )
    return _wrapped(vector_to_array(vectors)[1], ~nw.col(quoted(name)).is_null())


def expression(frame: nw.LazyFrame[Any], sql: str) -> nw.Expr:
    """An expression from Spark's own SQL."""
    from pyspark.sql import functions

    return _wrapped(functions.expr(sql), _always(frame))


def one_unless(frame: nw.LazyFrame[Any], refusal: nw.LazyFrame[Any]) -> nw.Expr:
    """1 for each row if the one value of `refusal` is null. Otherwise the job fails with that message."""
    from pyspark.sql import functions

    message = refusal.to_native().scalar()
    one = functions.when(message.isNull(), 1).otherwise(functions.raise_error(message))
    return _wrapped(one, _always(frame)).cast(nw.Int8)


def _wrapped(column: Any, where: nw.Expr) -> nw.Expr:
    """narwhals has no word for Spark's own functions, but its `lit` hands a column on as it is."""
    return nw.when(where).then(nw.lit(column))


def _always(frame: nw.LazyFrame[Any]) -> nw.Expr:
    """Without a column in it, narwhals would take an expression for one value."""
    return nw.col(quoted(frame.columns[0])).is_null() | True
