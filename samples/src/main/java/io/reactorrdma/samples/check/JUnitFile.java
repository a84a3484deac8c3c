package io.reactorrdma.samples.check;

import io.reactorrdma.samples.check.Result.Verdict;
import io.reactorrdma.samples.support.Failure;
import java.io.BufferedOutputStream;
import java.io.FileNotFoundException;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import javax.xml.stream.XMLOutputFactory;
import javax.xml.stream.XMLStreamException;
import javax.xml.stream.XMLStreamWriter;
import org.jspecify.annotations.Nullable;

/** The results as JUnit XML. */
final class JUnitFile implements AutoCloseable {
    private static final String SUITE = "reactor-rdma.check";

    /** XML has no way to write these, and the JDK's writer lets them through. */
    private static final Pattern FORBIDDEN =
            Pattern.compile("[^\\t\\n\\r\\x20-\\x{D7FF}\\x{E000}-\\x{FFFD}\\x{10000}-\\x{10FFFF}]");

    private final OutputStream out;

    private JUnitFile(OutputStream out) {
        this.out = out;
    }

    /** Empties the file now, so that a bad path shows before the run and no earlier result outlives it. */
    static JUnitFile create(@Nullable Path path) {
        try {
            return new JUnitFile(
                    path == null
                            ? OutputStream.nullOutputStream()
                            : new BufferedOutputStream(new FileOutputStream(path.toFile())));
        } catch (FileNotFoundException e) {
            throw new Failure("Cannot write " + e.getMessage() + ". Give --junit a file in a folder you can write to.");
        }
    }

    void write(List<Result> results) throws IOException {
        try {
            XMLStreamWriter xml = XMLOutputFactory.newDefaultFactory().createXMLStreamWriter(out, "UTF-8");
            xml.writeStartDocument("UTF-8", "1.0");
            xml.writeCharacters("\n");
            xml.writeStartElement("testsuite");
            xml.writeAttribute("name", SUITE);
            xml.writeAttribute("tests", Integer.toString(results.size()));
            xml.writeAttribute("failures", Long.toString(Result.count(results, Verdict.FAIL)));
            xml.writeAttribute("errors", "0");
            xml.writeAttribute("skipped", Long.toString(Result.count(results, Verdict.SKIP)));
            xml.writeAttribute(
                    "time", time(results.stream().mapToDouble(Result::seconds).sum()));
            for (Result result : results) {
                xml.writeCharacters("\n  ");
                write(xml, result);
            }
            xml.writeCharacters("\n");
            xml.writeEndDocument();
            xml.flush();
            out.write('\n');
        } catch (XMLStreamException e) {
            throw new Failure("Cannot write the --junit file: " + e.getMessage());
        }
    }

    private static void write(XMLStreamWriter xml, Result result) throws XMLStreamException {
        xml.writeStartElement("testcase");
        xml.writeAttribute("classname", SUITE);
        xml.writeAttribute("name", result.name());
        xml.writeAttribute("time", time(result.seconds()));
        if (result.verdict() != Verdict.PASS) {
            xml.writeStartElement(result.verdict() == Verdict.FAIL ? "failure" : "skipped");
            xml.writeAttribute("message", legal(result.reason()));
            xml.writeCharacters(legal(String.join("\n", result.output())));
            xml.writeEndElement();
        }
        xml.writeEndElement();
    }

    private static String time(double seconds) {
        return String.format(Locale.ROOT, "%.3f", seconds);
    }

    private static String legal(String text) {
        return FORBIDDEN.matcher(text).replaceAll("?");
    }

    @Override
    public void close() throws IOException {
        out.close();
    }
}
