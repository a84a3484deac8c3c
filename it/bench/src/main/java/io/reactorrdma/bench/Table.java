package io.reactorrdma.bench;

import java.math.BigDecimal;
import java.math.MathContext;

/** The report, in Markdown. */
final class Table {
    static final String HEADER =
            "| Work | Ours | Against | Theirs | Ratio | Range | Target |\n|---|---|---|---|---|---|---|";

    private Table() {}

    /** To three significant digits. */
    static String shown(double value) {
        return BigDecimal.valueOf(value)
                .round(new MathContext(3))
                .stripTrailingZeros()
                .toPlainString();
    }

    static String lineOf(Row row) {
        String unit = " " + row.metric().unit;
        Double target = row.target();
        boolean alone = row.against() == null;
        return "| "
                + String.join(
                        " | ",
                        row.title(),
                        shown(row.ours()) + unit,
                        alone ? "" : row.against(),
                        alone ? "" : shown(row.theirs()) + unit,
                        alone ? "" : shown(row.ratio()),
                        shown(row.least()) + " to " + shown(row.most()),
                        target == null
                                ? ""
                                : (row.metric().moreIsBetter() ? "≥ " : "≤ ")
                                        + shown(target)
                                        + (row.holds() ? "" : ": **missed**"))
                + " |";
    }
}
