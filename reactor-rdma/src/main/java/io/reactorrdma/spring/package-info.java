/** Auto-configuration for Spring Boot 3.5 and 4. */
@NullMarked
package io.reactorrdma.spring;

import org.jspecify.annotations.NullMarked;
