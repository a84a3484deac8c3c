package io.reactorrdma.it.support;

import java.util.ResourceBundle;

/** Versions that Maven knows. */
public final class Build {
    private static final ResourceBundle PROPERTIES = ResourceBundle.getBundle("build");

    public static final String VERSION = PROPERTIES.getString("version");
    public static final String BOOT = PROPERTIES.getString("boot");
    public static final String NEWEST_BOOT = PROPERTIES.getString("newestBoot");

    private Build() {}
}
