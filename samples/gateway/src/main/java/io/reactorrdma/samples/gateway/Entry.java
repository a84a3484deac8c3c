package io.reactorrdma.samples.gateway;

import com.fasterxml.jackson.databind.JsonNode;

/** What is written to the store, and what the gateway answers. The store sets the version. */
record Entry(String key, long version, JsonNode value) {}
