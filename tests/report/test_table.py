import math

from bayes_pdf.report.table import Formula, Number, Table

TABLE = Table(
    "Two\nlines",
    ["name", "value", "share"],
    [
        [Formula("<x> of u+", "$x$"), Number(0.26104, error=0.0067), Number(0.5, ".0%")],
        ["=cmd() & \\input{a_b}\x1b", Number(-1.5), Number(math.nan)],
    ],
)


def test_csv_keeps_every_digit_and_disarms_formulas():
    assert TABLE.to_csv().splitlines() == [
        "name,value,value error,share",
        "<x> of u+,0.26104,0.0067,0.5",
        "'=cmd() & \\input{a_b} ,-1.5,,",
    ]


def test_latex_escapes_labels_and_keeps_formulas():
    lines = TABLE.to_latex().splitlines()
    assert lines[:2] == ["% Two lines", r"\begin{tabular}{lrr}"]
    assert lines[5:7] == [
        r"$x$ & $0.2610(67)$ & $50\%$ \\",
        r"=cmd() \& \textbackslash{}input\{a\_b\}  & $-1.50$ & -- \\",
    ]
