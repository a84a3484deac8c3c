package io.reactorrdma.it.suites;

import io.reactorrdma.it.suites.Verdict.Status;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import javax.xml.parsers.DocumentBuilderFactory;
import javax.xml.parsers.ParserConfigurationException;
import javax.xml.transform.TransformerException;
import javax.xml.transform.TransformerFactory;
import javax.xml.transform.dom.DOMSource;
import javax.xml.transform.stream.StreamResult;
import org.w3c.dom.Document;
import org.w3c.dom.Element;
import org.w3c.dom.Node;
import org.w3c.dom.NodeList;
import org.xml.sax.SAXException;

/** The report format that CI servers read. */
final class JunitXml {
    private JunitXml() {}

    static List<Verdict> read(Path file) throws IOException {
        try {
            NodeList cases = DocumentBuilderFactory.newInstance()
                    .newDocumentBuilder()
                    .parse(file.toFile())
                    .getElementsByTagName("testcase");
            List<Verdict> verdicts = new ArrayList<>();
            for (int i = 0; i < cases.getLength(); i++) {
                verdicts.add(verdictOf((Element) cases.item(i)));
            }
            return verdicts;
        } catch (ParserConfigurationException | SAXException e) {
            throw new IOException("Cannot read " + file, e);
        }
    }

    private static Verdict verdictOf(Element test) {
        Status status = Status.PASSED;
        String details = "";
        for (String tag : List.of("skipped", "failure", "error")) {
            Node found = test.getElementsByTagName(tag).item(0);
            if (found != null) {
                status = tag.equals("skipped") ? Status.SKIPPED : Status.FAILED;
                details = found.getTextContent().strip();
            }
        }
        double seconds = Double.parseDouble("0" + test.getAttribute("time").replace(",", ""));
        return new Verdict(test.getAttribute("classname"), test.getAttribute("name"), seconds, status, details);
    }

    static void writeFailures(Path file, String suite, List<Verdict> failures) throws IOException {
        try {
            Document document =
                    DocumentBuilderFactory.newInstance().newDocumentBuilder().newDocument();
            Element root = (Element) document.appendChild(document.createElement("testsuite"));
            root.setAttribute("name", suite);
            root.setAttribute("tests", Integer.toString(failures.size()));
            root.setAttribute("failures", Integer.toString(failures.size()));
            for (Verdict failure : failures) {
                Element test = (Element) root.appendChild(document.createElement("testcase"));
                test.setAttribute("classname", failure.className());
                test.setAttribute("name", failure.name());
                test.appendChild(document.createElement("failure"))
                        .setTextContent(failure.details().replaceAll("[\\p{Cc}&&[^\n\t]]", "?"));
            }
            TransformerFactory.newInstance()
                    .newTransformer()
                    .transform(new DOMSource(document), new StreamResult(file.toFile()));
        } catch (ParserConfigurationException | TransformerException e) {
            throw new IOException("Cannot write " + file, e);
        }
    }
}
