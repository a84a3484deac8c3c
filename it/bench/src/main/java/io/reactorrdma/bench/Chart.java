package io.reactorrdma.bench;

import static java.util.Objects.requireNonNull;

import java.util.List;
import java.util.Locale;

/** Draws the rows that have a peer and a target as SVG: how many times better ours is, on a logarithmic scale. */
final class Chart {
    private static final int LEFT = 400;
    private static final int PER_DOUBLING = 70;
    private static final int DOUBLINGS = 3;
    private static final int TOP = 50;
    private static final int LINE = 24;

    private final StringBuilder svg = new StringBuilder();

    private Chart() {}

    static String of(List<Row> all) {
        return new Chart()
                .draw(all.stream()
                        .filter(row -> row.against() != null && row.target() != null)
                        .toList());
    }

    @SuppressWarnings("AnnotateFormatMethod") // the annotation would be a dependency
    private void add(String format, Object... values) {
        svg.append(String.format(Locale.ROOT, format, values)).append('\n');
    }

    private static double positionOf(double advantage) {
        double doublings = Math.max(-DOUBLINGS, Math.min(DOUBLINGS, Math.log(advantage) / Math.log(2)));
        return LEFT + (DOUBLINGS + doublings) * PER_DOUBLING;
    }

    private static double positionOf(Row row, double ratio) {
        return positionOf(row.metric().moreIsBetter() ? ratio : 1 / ratio);
    }

    private String draw(List<Row> rows) {
        int bottom = TOP + rows.size() * LINE;
        add(
                "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d'"
                        + " font-family='sans-serif' font-size='13'>",
                LEFT + 2 * DOUBLINGS * PER_DOUBLING + 30, bottom + 30);
        add("<rect width='100%%' height='100%%' fill='white'/>");
        add("<text x='10' y='24'>How many times better than the peer."
                + " Line: range. Red mark: target. Orange: missed.</text>");
        for (int doublings = -DOUBLINGS; doublings <= DOUBLINGS; doublings++) {
            double x = positionOf(Math.pow(2, doublings));
            add("<path d='M%.0f %dV%d' stroke='%s'/>", x, TOP - 6, bottom, doublings == 0 ? "black" : "#ddd");
            add(
                    "<text x='%.0f' y='%d' text-anchor='middle'>%s</text>",
                    x, bottom + 18, (doublings < 0 ? "1/" : "") + (1 << Math.abs(doublings)));
        }
        for (int i = 0; i < rows.size(); i++) {
            drawRow(rows.get(i), TOP + i * LINE + LINE / 2);
        }
        return svg + "</svg>\n";
    }

    private void drawRow(Row row, int y) {
        add(
                "<text x='%d' y='%d' text-anchor='end'>%s / %s</text>",
                LEFT - 10, y + 4, row.title(), requireNonNull(row.against()));
        add(
                "<path d='M%.0f %dH%.0f' stroke='%s' stroke-width='14'/>",
                positionOf(1), y, positionOf(row, row.ratio()), row.holds() ? "#6baed6" : "#fdae6b");
        add("<path d='M%.0f %dH%.0f' stroke='black'/>", positionOf(row, row.least()), y, positionOf(row, row.most()));
        add(
                "<path d='M%.0f %dv20' stroke='#c00' stroke-width='2'/>",
                positionOf(row, requireNonNull(row.target())), y - 10);
    }
}
