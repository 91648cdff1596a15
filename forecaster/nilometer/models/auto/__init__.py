"""The default model: a filter follows the series, and an LSSVM and an ELM learn what it misses."""

from nilometer.models.auto.model import Auto


def auto() -> Auto:
    return Auto()


def lssvm() -> Auto:
    return Auto(lssvm_share=1.0)


def elm() -> Auto:
    return Auto(lssvm_share=0.0)
